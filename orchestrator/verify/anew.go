package verify

import (
	"context"
	"slices"

	"aether/orchestrator/run"
)

// This file finds the new failures that go by the name of an old one.

// compareNamesakes looks at the failing tests whose name, on the baseline, covers both a failure and a test that does
// not fail. It notes those that are another than before, and returns those of which that cannot be known.
func (x *examination) compareNamesakes(failed []string, before outcomes) (isUncertain map[string]bool) {
	failedAt := map[run.Place]bool{}
	for _, place := range before.Places {
		failedAt[place] = true
	}
	isUncertain = map[string]bool{}
	for _, name := range failed {
		was, isShared := before.Places[name]
		switch now := x.tests[name].Place; {
		case !isShared:
		case !now.IsComparable(was):
			isUncertain[name] = true
		case !failedAt[now]:
			x.anew[name] = run.TestPassed
		}
	}
	return isUncertain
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
		before, err := p.runAgain(ctx, variation{skip: skip})
		for _, test := range before.tests() {
			if test.Outcome == run.TestPassed && isFailing(test.Name) {
				x.blame(test.Name, run.TestPassed)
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
func (x *examination) compareWithOldTests(old *examination) {
	for name, test := range x.tests {
		switch {
		case test.Outcome != run.TestFailed:
		case old.anew[name] != "":
			x.blame(name, old.anew[name])
		case old.tests[name].Outcome == run.TestPassed:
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
