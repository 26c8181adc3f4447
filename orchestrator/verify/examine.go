package verify

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"aether/internal/phrase"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
)

// maxRounds bounds how often a check runs again without the tests whose failure is not new.
const maxRounds = 5

// laterSteps is said of a check that could not be made to pass by leaving those tests out.
const laterSteps = "aether could not run it past its failing tests, so later steps may not have run"

// examination finds out how one check ends on one tree, and which of its failures are the change's doing.
type examination struct {
	placed   *placedCheck
	baseline *baseline
	progress run.Progress

	first  run.CheckResult // of the run that was given all the tests
	result run.CheckResult
	tests  map[string]run.Test // nil if no known runner ran
	errors []run.ReportError
	// excused has the tests that fail or flip, and do not count.
	excused map[string]bool
	// anew has those whose name fails on the baseline too, but for another failure, such as a namesake's.
	// Each has the outcome that it would have there without that.
	anew     map[string]run.Outcome
	aliases  aliases
	lines    []executor.Lines
	unopened []string
	lacks    []run.Lack // of all its runs
}

// examine runs the check, and again as often as it takes to explain a failure.
func (x *examination) examine(ctx context.Context) error {
	first, err := x.placed.runFirst(ctx)
	if err != nil {
		return err
	}
	if first.lines != nil && first.result.Status == run.CheckFailed && !first.failsByTests() && !first.wasStopped() {
		if first, err = x.retryUnmeasured(ctx, first); err != nil {
			return err
		}
	}
	err = x.explain(ctx, first)
	if errors.Is(err, errMeasuring) {
		if first, err = x.placed.runAgain(ctx, variation{why: unmeasured}); err == nil {
			err = x.explain(ctx, first)
		}
	}
	if err != nil {
		x.result = run.CheckResult{}
		return err
	}
	x.noteStrayKnownFailures()
	return nil
}

// noteStrayKnownFailures points out the known failures that name no test, if an old failure is not excused.
func (x *examination) noteStrayKnownFailures() {
	// A new failure may have kept those tests from running, and they are not what is wrong.
	hasOldFailure := x.result.AsBefore && x.result.Reason != laterSteps || x.isBaseline() && x.result.Fails()
	if !x.isMain() || x.tests == nil || !hasOldFailure {
		return
	}
	check := x.placed.check
	if stray := check.KnownFailuresBeyond(maps.Keys(x.tests)); len(stray) > 0 {
		const note = "known_failures of check %s has %s, which matches no test that ran; " +
			"if it is mistyped, write it as the summary shows it"
		x.progress.Notef(note, check.Name, phrase.Few(stray))
	}
}

// isMain reports whether the tree is the one that the user has asked about.
func (x *examination) isMain() bool { return !x.placed.target.silent && x.placed.target.label == "" }

// isBaseline reports whether the tree is the baseline itself, where no failure is an old one.
func (x *examination) isBaseline() bool { return x.placed.target.isBaseline }

const unmeasured = "without measuring lines"

// retryUnmeasured runs a check that has failed again without measuring, which must not change how it ends.
func (x *examination) retryUnmeasured(ctx context.Context, measured checkRun) (checkRun, error) {
	plain, err := x.placed.runAgain(ctx, variation{why: unmeasured})
	if err == nil && plain.result.Fails() && !plain.failsByTests() {
		return measured, nil
	}
	return plain, err
}

func (x *examination) explain(ctx context.Context, first checkRun) error {
	x.first, x.result, x.unopened = first.result, first.result, first.unopened
	x.tests, x.errors, x.lines, x.excused = nil, nil, nil, map[string]bool{}
	x.lacks, x.anew, x.aliases = nil, map[string]run.Outcome{}, newAliases()
	x.learn(first)
	var err error
	switch {
	case !first.result.Fails():
		return nil
	case first.failsByTests():
		err = x.explainByTests(ctx, first)
	case first.report == nil && first.result.Status == run.CheckFailed && !first.wasStopped():
		err = x.tryOnceMore(ctx)
	}
	if err != nil || !x.result.Fails() || x.isBaseline() {
		return err
	}
	return x.compareStatus(ctx)
}

// learn takes in a run. A test keeps the outcome that it had first.
func (x *examination) learn(a checkRun) {
	x.lines = append(x.lines, a.lines...)
	x.lacks = run.MergeLacks(x.lacks, a.result.Lacks)
	x.unopened = slices.DeleteFunc(slices.Clone(x.unopened), notIn(a.unopened))
	if a.report == nil {
		return
	}
	if x.tests == nil {
		x.tests = map[string]run.Test{}
	}
	x.errors = append(x.errors, a.report.Errors...)
	for _, test := range a.report.Tests {
		if _, isKnown := x.tests[test.Name]; !isKnown {
			x.tests[test.Name] = test
		}
	}
}

// tryOnceMore is for a check that has no report to say what failed.
func (x *examination) tryOnceMore(ctx context.Context) error {
	second, err := x.placed.runAgain(ctx, variation{})
	if err == nil && second.result.Status == run.CheckPassed {
		x.lacks = nil // it can pass without them
		x.learn(second)
		x.result.Status, x.result.Flipped = run.CheckPassed, true
		x.result.Reason = "it failed first, and passed when it was tried again"
	}
	return err
}

// compareStatus says how a check that fails ends without the change.
func (x *examination) compareStatus(ctx context.Context) (err error) {
	var before outcomes
	if x.outcomes().ranAny() {
		before, err = x.baseline.outcomesOf(ctx, x.placed.check, x.progress)
	} else {
		before, err = x.baseline.confirmedOutcomesOf(ctx, x.placed.check, nil, x.progress)
		x.result.AsBefore = before.Status != "" && before.Status.Fails() && !before.ranAny()
	}
	x.result.OnBaseline = before.Status
	return err
}

// explainByTests sorts out the tests that fail. A failure can stop what follows it, so if none is the change's
// doing, the whole command runs again without them.
func (x *examination) explainByTests(ctx context.Context, latest checkRun) (err error) {
	var skip []string
	for round := 0; latest.failsByTests(); round++ {
		fresh := slices.DeleteFunc(latest.failing(), in(skip))
		if isBroken, err := x.triage(ctx, fresh, latest.lines != nil); err != nil || isBroken {
			x.result = latest.result
			return err
		}
		// A runner that cannot skip may still get past a flaky test.
		isStuck := len(fresh) == 0 && slices.ContainsFunc(latest.failing(), func(test string) bool {
			return x.tests[test].Outcome == run.TestFailed
		})
		if isStuck || round == maxRounds {
			x.result.AsBefore, x.result.Reason = !x.isBaseline(), laterSteps
			return x.findOwnFailures(ctx, latest, skip)
		}
		skip = append(skip, fresh...)
		why := "without " + phrase.Count(len(skip), "test")
		if !x.placed.target.silent {
			x.progress.Notef("%s has no new failure, and runs again %s", x.placed.title(""), why)
		}
		if latest, err = x.placed.runAgain(ctx, variation{skip: skip, measured: x.lines != nil, why: why}); err != nil {
			return err
		}
		x.learn(latest)
	}
	if latest.result.Fails() {
		return x.explainLaterFailure(ctx, latest, skip)
	}
	if slices.ContainsFunc(skip, func(test string) bool { return !x.excused[test] }) {
		x.result.AsBefore = true
		return nil
	}
	x.result = latest.result
	x.result.RanNoTest = latest.result.RanNoTest && !slices.ContainsFunc(skip, func(test string) bool {
		return x.tests[test].Outcome == run.TestFlaky
	})
	if !x.result.RanNoTest {
		x.result.Status, x.result.Reason = run.CheckPassed, ""
	}
	return nil
}

// explainLaterFailure is for a check that fails once its failing tests are left out, and not by any test.
// Leaving them out may be the cause, as with a threshold for coverage; the baseline tells.
func (x *examination) explainLaterFailure(ctx context.Context, latest checkRun, skip []string) error {
	if !x.isBaseline() && len(x.errors) == 0 && latest.result.Status == run.CheckFailed && !latest.wasStopped() {
		err := x.baseline.with(ctx, x.placed.check, func(ctx context.Context, p *placedCheck) error {
			before, err := p.runAgain(ctx, variation{skip: x.aliases.formerNames(skip)})
			x.result.AsBefore = err == nil && before.result.Fails()
			return err
		})
		if err != nil || x.result.AsBefore {
			x.result.Reason = laterSteps
			return err
		}
	}
	x.result = latest.result
	x.result.Reason = cmp.Or(latest.result.Reason, "it still fails when aether leaves its failing tests out")
	return nil
}

// outcomes returns those of the examined tests.
func (x *examination) outcomes() outcomes {
	found := outcomes{Status: x.result.Status, Lacks: x.lacks, WasSplit: x.result.Shards > 0}
	if x.tests != nil {
		found.Tests = make(map[string]run.Outcome, len(x.tests))
		found.Failures = map[string]failure{}
	}
	for _, test := range x.tests {
		found.add(test)
	}
	return found
}

// finalResult completes the check's result with its tests, and stores all of those beside its log.
func (x *examination) finalResult(logs run.Logs) run.CheckResult {
	const mostErrors = 10
	result := x.result
	result.Lacks = x.lacks
	if x.tests == nil {
		return result
	}
	tests := slices.SortedFunc(maps.Values(x.tests), func(a, b run.Test) int { return cmp.Compare(a.Name, b.Name) })
	result.Counts = new(run.CountsOf(tests))
	for _, failure := range x.errors[:min(len(x.errors), mostErrors)] {
		result.Errors = append(result.Errors, run.ReportError{Name: logs.Redact(failure.Name), Message: logs.Redact(failure.Message)})
	}
	if result.Log != "" {
		logs.SaveTests(result.Log, tests)
	}
	return result
}
