package verify

import (
	"context"
	"slices"

	"aether/orchestrator/run"
)

// This file finds the new failures that go by the name of an old one.

// compareNamesakes looks at the failing tests whose name, on the baseline, covers both a failure and a test that does
// not fail. It notes those that are another than before, and returns a doubt for each of which that cannot be known.
func (x *examination) compareNamesakes(failed []string, before outcomes) (doubts map[string]string) {
	failedAt := map[run.Place]bool{}
	for name, old := range before.Failures {
		if x.aliases.former[name] != "" {
			old.Place.Name = x.tests[name].Place.Name
		}
		failedAt[old.Place] = true
	}
	doubts = map[string]string{}
	for _, name := range failed {
		was := before.Failures[name].Place
		switch now := x.tests[name].Place; {
		case was.Count == 0:
		case !now.IsComparable(was):
			doubts[name] = "a test of the same name passes and aether cannot tell which fails; give each a name of its own"
		case !failedAt[now]:
			x.anew[name] = run.TestPassed
		}
	}
	return doubts
}

// compareSubtests notes the tests that fail on both trees, but now in a subtest that did not fail before.
func (x *examination) compareSubtests(failed []string, before outcomes) {
	for _, name := range failed {
		test := x.tests[name]
		if test.Outcome == run.TestFailed && before.Failures[name].lacksAnyOf(test.Subtests, x.placed.target.renaming.isEdited) {
			x.anew[name] = run.TestPassed
		}
	}
}

// doubtAbout says why a test that fails on both trees may hide a new failure all the same, or returns "".
func (x *examination) doubtAbout(test string, before outcomes) string {
	old, hasFailed := before.Failures[test]
	switch {
	case !hasFailed:
	case x.tests[test].Logged > old.Logged:
		return "it reports more than it does without the change; see whether those are new errors"
	case !x.placed.target.renaming.keepsName(x.aliases.formerName(test), test):
		return "it may be another test than " + x.aliases.formerName(test) + ", which fails alike without the change"
	}
	return ""
}

// failsOtherwise reports whether a test fails on both trees, but not in the same way.
func (x *examination) failsOtherwise(test string, before outcomes) bool {
	failsOnBoth := x.tests[test].Outcome == run.TestFailed && before.of(test) == run.TestFailed
	return failsOnBoth && (x.anew[test] != "" || !x.failsAsBefore(test, before))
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
