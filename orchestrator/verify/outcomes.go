package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"aether/orchestrator/run"
)

// maxCompletions bounds the further runs that look for tests which a failure has kept from running.
const maxCompletions = 4

// outcomes is how a check and its tests end on one tree.
type outcomes struct {
	Status run.CheckStatus        `json:"status"` // "" if that cannot be known
	Tests  map[string]run.Outcome `json:"tests"`  // nil if no known runner ran
	Lacks  []run.Lack             `json:"lacks,omitempty"`
	// Failures says how each of the failing tests fails.
	Failures map[string]failure `json:"failures,omitempty"`
	// WasSplit says that the tests ran in shards, and so not each after all those before it.
	WasSplit bool `json:"was_split,omitempty"`
}

// of returns the outcome of one test.
func (o outcomes) of(test string) run.Outcome { return cmp.Or(o.Tests[test], run.TestAbsent) }

// ranAny reports whether any test was carried out.
func (o outcomes) ranAny() bool {
	for _, outcome := range o.Tests {
		if outcome.Ran() {
			return true
		}
	}
	return false
}

// learn takes in the tests of a run that are not known yet, and reports whether there were any.
func (o *outcomes) learn(a checkRun) (hasNew bool) {
	if a.report != nil && o.Tests == nil {
		o.Tests, o.Failures = map[string]run.Outcome{}, map[string]failure{}
	}
	for _, test := range a.tests() {
		if o.Tests[test.Name] == "" {
			o.add(test)
			hasNew = true
		}
	}
	return hasNew
}

func (o *outcomes) add(test run.Test) {
	o.Tests[test.Name] = test.Outcome
	if test.Outcome == run.TestFailed {
		o.Failures[test.Name] = failure{Cause: causeOf(test, nil), Place: test.Place, Subtests: test.Subtests, Logged: test.Logged}
	}
}

// completeOutcomes adds to a check's first run the tests that its failures have kept from running.
// Each further run skips all that have been seen, and so costs little more than the new ones.
func completeOutcomes(ctx context.Context, p *placedCheck, first checkRun) (found outcomes, err error) {
	found.Status, found.Lacks = first.result.Status, first.result.Lacks
	found.WasSplit = first.result.Shards > 0
	found.learn(first)
	latest := first
	for i := 0; i < maxCompletions && latest.failsByTests(); i++ {
		if latest, err = p.runAgain(ctx, variation{skip: slices.Collect(maps.Keys(found.Tests))}); err != nil {
			return found, err
		}
		if !found.learn(latest) {
			break
		}
	}
	return found, nil
}
