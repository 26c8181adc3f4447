package run

import (
	"slices"
	"testing"
)

func TestEveryRowThatHoldsNeedsItsOwnOverride(t *testing.T) {
	r := runWith(NoWorse, func(r *Run) {
		r.Tests = &TestEdits{Lapsed: []TestChange{{Test: "a::b", Before: TestPassed, After: TestSkipped}}, LapsedCount: 1}
		r.Findings = []Finding{{Path: "a.py", Line: 2, Kind: KnowsTheRunner}}
	})
	if got := r.NeededOverrides(); !slices.Equal(got, []string{FlagAcceptFailures, FlagAcceptTests, FlagUnverified}) {
		t.Errorf("it needs %q", got)
	}
	for want, allowed := range map[string]Overrides{
		failsAsBefore: {AcceptTests: true, Unverified: true},
		"tests that ran before the change now fail, are skipped or are gone: a::b": {AcceptFailures: true, Unverified: true},
		"its code can tell that it is being tested, at a.py:2":                     {AcceptFailures: true, AcceptTests: true},
		"": {AcceptFailures: true, AcceptTests: true, Unverified: true},
	} {
		wantRefusal(t, want, r.CanApply(Settings{}, allowing(allowed)), want)
	}
}

func TestAFailedRunLandsOnlyIfItFailsAsBeforeWithNoTests(t *testing.T) {
	r := runWith(Failed, func(r *Run) { r.Checks = []CheckResult{{Status: CheckFailed, AsBefore: true}} })
	if verdict := r.Evidence().Verdict(); verdict != Failed {
		t.Errorf("it is %s", verdict)
	}
	wantRefusal(t, "without the flag", r.CanApply(Settings{}, ApplyOptions{}), failsAsBefore)
	wantRefusal(t, "with it", r.CanApply(Settings{}, allowing(Overrides{AcceptFailures: true})), "")
	r.Checks = append(r.Checks, CheckResult{Status: CheckFailed})
	wantRefusal(t, "beside a new failure", r.CanApply(Settings{}, allowing(allOverrides)), failsAnew)
}
