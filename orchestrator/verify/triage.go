package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"aether/internal/phrase"
	"aether/orchestrator/run"
)

const (
	// retries is how often a test that has failed is tried again. One that is known to be flaky gets twice as many.
	retries = 3
	// baselineTries is how often a test that has flipped is tried on the baseline, to see whether it does there too.
	baselineTries = 12
	// mostRetried is how many failures can still be put down to chance.
	mostRetried = 20
)

// errMeasuring says that a test fails only while its lines are measured.
var errMeasuring = errors.New("measuring lines makes a test fail")

// triage decides about some tests that have failed, and reports whether any of that is the change's doing.
func (x *examination) triage(ctx context.Context, failed []string, wasMeasured bool) (isBroken bool, err error) {
	if len(failed) == 0 {
		return false, nil
	}
	check := x.placed.check
	isKnown := check.KnownAmong(failed)
	doubtful := slices.DeleteFunc(slices.Clone(failed), func(test string) bool { return isKnown[test] })
	var before outcomes
	var flipped []string
	both, running := errgroup.WithContext(ctx)
	if !x.isBaseline() {
		both.Go(func() (err error) {
			before, err = x.baseline.confirmedOutcomesOf(running, check, failed, x.progress)
			return err
		})
	}
	if len(doubtful) > 0 && len(doubtful) <= mostRetried {
		both.Go(func() (err error) {
			flipped, err = x.retry(running, doubtful, wasMeasured)
			return err
		})
	}
	if err := both.Wait(); err != nil {
		return false, err
	}
	if len(flipped) > 0 && before.WasSplit { // they may fail only after others, which shards would hide there
		if before, err = x.baseline.unsplit(ctx, check, x.progress); err != nil {
			return false, err
		}
	}
	for _, name := range flipped {
		test := x.tests[name]
		test.Outcome = run.TestFlaky
		x.tests[name] = test
	}
	if before, err = x.findRenamed(ctx, failed, before); err != nil {
		return false, err
	}
	renamed := x.aliases.rename(before)
	doubts := x.compareNamesakes(failed, renamed)
	x.compareSubtests(failed, renamed)
	isBroken = len(x.anew) > 0
	for _, name := range failed {
		doubt := cmp.Or(doubts[name], x.doubtAbout(name, renamed))
		switch failedBefore := renamed.of(name) == run.TestFailed; {
		case slices.Contains(flipped, name), x.anew[name] != "":
		case isKnown[name] && doubt != "":
			x.progress.Notef("%s is not excused, as %s", name, doubt)
		case isKnown[name] && (failedBefore || x.isBaseline()):
			x.excused[name] = true
		case !failedBefore:
			isBroken = true
		}
	}
	if !isBroken {
		steady := x.aliases.formerNames(slices.DeleteFunc(doubtful, in(flipped)))
		if isBroken, err = x.passedBefore(ctx, steady, before); err != nil {
			return false, err
		}
	}
	if isBroken {
		x.excuse(flipped, x.baseline.knownFlakes(check)) // the verdict is settled, so no more is tried
		return true, nil
	}
	oldFlakes, err := x.findOldFlakes(ctx, flipped, before)
	x.excuse(flipped, oldFlakes)
	return slices.ContainsFunc(flipped, func(name string) bool { return !x.excused[name] }), err
}

func (x *examination) excuse(flipped, oldFlakes []string) {
	for _, name := range flipped {
		x.excused[name] = slices.Contains(oldFlakes, name)
	}
}

// retry runs some tests that have failed again, alone where the runner can, and names those that pass then.
func (x *examination) retry(ctx context.Context, failed []string, wasMeasured bool) (flipped []string, err error) {
	end := x.progress.Step(x.placed.title("trying " + phrase.Count(len(failed), "test") + " again"))
	defer func() { end(err == nil && len(failed) == 0, "") }()
	isKnown := in(x.baseline.knownFlakes(x.placed.check))
	for try := 1; len(failed) > 0 && (try <= retries || try <= 2*retries && slices.ContainsFunc(failed, isKnown)); try++ {
		// The last try does without measuring. If only that one passes, measuring was the cause.
		measured := wasMeasured && try != retries
		again, err := x.placed.runAgain(ctx, variation{only: failed, measured: measured})
		if err != nil {
			return nil, err
		}
		for _, test := range again.tests() {
			i := slices.Index(failed, test.Name)
			if i < 0 || test.Outcome != run.TestPassed {
				continue
			}
			if wasMeasured && !measured && !isKnown(test.Name) {
				return nil, errMeasuring
			}
			flipped = append(flipped, test.Name)
			failed = slices.Delete(slices.Clone(failed), i, i+1)
		}
	}
	return flipped, nil
}

// findOldFlakes returns those of some flaky tests that flip without the change too, and remembers them.
func (x *examination) findOldFlakes(ctx context.Context, flipped []string, before outcomes) (old []string, err error) {
	check := x.placed.check
	if x.isBaseline() {
		x.baseline.rememberFlakes(check, flipped)
		return flipped, nil
	}
	old = x.baseline.knownFlakes(check)
	steady := slices.DeleteFunc(slices.Clone(flipped), func(test string) bool {
		return slices.Contains(old, test) || !before.of(test).Ran()
	})
	found, err := x.flipOnBaseline(ctx, steady, before, baselineTries)
	return append(old, found...), err
}

// passedBefore reports whether any of some tests that fail on both trees failed on the baseline only by chance.
func (x *examination) passedBefore(ctx context.Context, failing []string, before outcomes) (bool, error) {
	if len(failing) > mostRetried {
		return false, nil
	}
	tries := retries
	if known := x.baseline.knownFlakes(x.placed.check); slices.ContainsFunc(failing, in(known)) {
		tries = baselineTries
	}
	found, err := x.flipOnBaseline(ctx, failing, before, tries)
	x.baseline.markPassing(x.placed.check, found)
	return len(found) > 0, err
}

// flipOnBaseline tries some tests on the baseline, and returns those that end otherwise than they did there before.
// It remembers them as flaky.
func (x *examination) flipOnBaseline(ctx context.Context, tests []string, before outcomes, tries int) (found []string, err error) {
	if len(tests) == 0 {
		return nil, nil
	}
	check := x.placed.check
	steady := slices.Clone(tests)
	end := x.progress.Step("look for flakes in " + check.Name)
	err = x.baseline.with(ctx, check, func(ctx context.Context, p *placedCheck) error {
		for try := 0; try < tries && len(steady) > 0; try++ {
			again, err := p.runAgain(ctx, variation{only: steady})
			if err != nil {
				return err
			}
			for _, test := range again.tests() {
				if i := slices.Index(steady, test.Name); i >= 0 && test.Outcome.Ran() && test.Outcome != before.of(test.Name) {
					found = append(found, test.Name)
					steady = slices.Delete(steady, i, i+1)
				}
			}
		}
		return nil
	})
	end(err == nil, fmt.Sprintf("%d of %s flipped on the baseline", len(found), phrase.Count(len(tests), "test")))
	x.baseline.rememberFlakes(check, found)
	return found, err
}

// in returns a function that reports whether a name is one of these, of which there may be thousands.
func in(names []string) func(string) bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return func(name string) bool { return set[name] }
}

// notIn is the opposite of in.
func notIn(names []string) func(string) bool {
	isIn := in(names)
	return func(name string) bool { return !isIn(name) }
}
