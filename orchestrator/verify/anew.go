package verify

import (
	"context"
	"slices"

	"aether/internal/phrase"
	"aether/orchestrator/run"
)

// This file finds the new failures that go by the name of an old one.

// compareNamesakes looks at the failing tests whose name, on the baseline, covers both a failure and a test that does
// not fail. It notes those that are another than before, and returns those of which that cannot be known.
func (x *examination) compareNamesakes(failed []string, before outcomes) (isUncertain map[string]bool) {
	failedAt := map[run.Place]bool{}
	for name, old := range before.Failures {
		if x.aliases.former[name] != "" {
			old.Place.Name = x.tests[name].Place.Name
		}
		failedAt[old.Place] = true
	}
	isUncertain = map[string]bool{}
	for _, name := range failed {
		was := before.Failures[name].Place
		switch now := x.tests[name].Place; {
		case was.Count == 0:
		case !now.IsComparable(was):
			isUncertain[name] = true
		case !failedAt[now]:
			x.anew[name] = run.TestPassed
		}
	}
	return isUncertain
}

// compareFailures looks at the tests that fail on both trees. A subtest that did not fail before is a new failure.
// Another message may be one too, or a step towards a fix, so that is only pointed out.
func (x *examination) compareFailures(failed []string, before outcomes) {
	var changed []string
	for _, name := range failed {
		switch test := x.tests[name]; {
		case test.Outcome != run.TestFailed || before.of(name) != run.TestFailed || x.anew[name] != "":
		case before.Failures[name].lacksAnyOf(test.Subtests, x.placed.target.renaming.isEdited):
			x.anew[name] = run.TestPassed
		case !x.failsAsBefore(name, before):
			changed = append(changed, name)
		}
	}
	if len(changed) > 0 && x.isMain() {
		x.progress.Notef("failing without the change too, but with another message: %s", phrase.Few(changed))
	}
}

// findOwnFailures looks at the tests that still fail in a run that has left others out.
// A Go test fails with its subtest, which can hide a failure of its own. The baseline, run alike, tells if that is new.
func (x *examination) findOwnFailures(ctx context.Context, latest checkRun, skip []string) error {
	isFailing := in(latest.failing())
	hasLeftOut := slices.ContainsFunc(skip, func(name string) bool { return !isFailing(name) })
	if x.isBaseline() || !hasLeftOut {
		return nil
	}
	return x.baseline.with(ctx, x.placed.check, func(ctx context.Context, p *placedCheck) error {
		before, err := p.runAgain(ctx, variation{skip: x.aliases.formerNames(skip)})
		for _, test := range before.tests() {
			if name := x.aliases.currentName(test.Name); test.Outcome == run.TestPassed && isFailing(name) {
				x.blame(name, run.TestPassed)
			}
		}
		return err
	})
}

// showNewFailures reports whether the checks that ran with the old tests show any of the change's failures to be new.
func showNewFailures(old map[string]*examination, own []*examination) (hasNew bool) {
	for _, x := range own {
		if withOld := old[x.result.Name]; withOld != nil {
			x.compareWithOldTests(withOld)
		}
		hasNew = hasNew || len(x.anew) > 0
	}
	return hasNew
}

// compareWithOldTests takes the same check on the same code, but with the baseline's tests.
// If the test that failed on the baseline passes there, what fails by its name here is another.
// And a test is taken for a renamed one only if that still fails there.
func (x *examination) compareWithOldTests(old *examination) {
	for name, test := range x.tests {
		there := x.nameIn(old, name)
		switch outcome := old.tests[there].Outcome; {
		case test.Outcome != run.TestFailed:
		case old.anew[there] != "":
			x.blame(name, old.anew[there])
		case outcome == run.TestPassed, outcome != run.TestFailed && x.aliases.former[name] != "":
			x.blame(name, run.TestAbsent)
		}
	}
}

// blame counts a failure against the change, after it was taken for an old one.
func (x *examination) blame(test string, was run.Outcome) {
	x.anew[test] = was
	delete(x.excused, test)
	x.result = x.first
	x.result.OnBaseline = run.CheckFailed
}
