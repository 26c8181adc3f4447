package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"aether/internal/repo/tree"
	"aether/orchestrator/run"
)

// Split is a change, parted into its tests and its code. The tests include whatever defines a check.
type Split struct {
	// Edited lists the files in which the change could have weakened a check.
	Edited []string
	// Lost lists those whose tests went with the code around them, and so cannot be run again.
	Lost []string
	// HasNewTests says that it adds or edits any test.
	HasNewTests bool
	// Inseparable says that a new source file has tests in it, which cannot exist without that code.
	Inseparable bool
	// Renames has the names of the baseline's code that the change replaces, and HasMoves says that it moves tests.
	// The old tests follow both.
	Renames  map[string]string
	HasMoves bool
	// OldTests stores the change's code with the baseline's tests, and NewTests the baseline's code with the change's.
	OldTests, NewTests func(context.Context) (*tree.Tree, error)

	Sources  []Source
	Findings []run.Finding
}

// edits returns nil if the change has left the baseline's tests alone.
func (s Split) edits() *run.TestEdits {
	var paths []string
	for _, path := range slices.Concat(s.Edited, s.Lost) {
		paths = append(paths, run.QuotePath(path))
	}
	if paths == nil {
		return nil
	}
	return &run.TestEdits{Files: paths}
}

// checksForOldTests picks those that must also run with the baseline's tests, and no others.
// New tests can keep old ones from running, or change what they see; only a report can show that.
func (v *Verifier) checksForOldTests(split Split, called []run.Check) []run.Check {
	switch {
	case split.Edited != nil:
		return called
	case split.HasNewTests || split.HasMoves:
		return slices.DeleteFunc(slices.Clone(called), v.baseline.reportsNothing)
	}
	return nil
}

// judgeOldTests says whether the baseline's tests still hold. Old has the checks that ran with them, by name;
// any other ran with them as it was. It returns nil if there is nothing to tell.
func (v *Verifier) judgeOldTests(
	ctx context.Context, split Split, own []*examination, old map[string]*examination,
) (*run.TestEdits, error) {
	edits := cmp.Or(split.edits(), &run.TestEdits{Files: []string{}})
	edits.Lost = split.Lost
	edits.Renamed = slices.Sorted(maps.Keys(split.Renames))
	edits.Accepted = v.config.Settings.AcceptTests
	var lapsed []run.TestChange
	for _, x := range own {
		withOld := cmp.Or(old[x.result.Name], x)
		found, err := v.findLapsed(ctx, split, x, withOld)
		if err != nil {
			return nil, err
		}
		lapsed = append(lapsed, found...)
		// If tests are only added, the rest of the command may well need them, as a threshold for coverage does.
		if withOld != x && (split.Edited != nil || len(found) > 0) {
			result := withOld.finalResult(v.config.Logs)
			result.AsBefore = result.AsBefore && x.result.Fails()
			edits.Checks = append(edits.Checks, result)
		}
	}
	edits.LapsedCount = len(lapsed)
	edits.Lapsed = listed(lapsed, v.config.Logs)
	if len(edits.Files) == 0 && len(lapsed) == 0 {
		return nil, nil
	}
	return edits, nil
}

// findLapsed returns the baseline's tests that are skipped or gone when they run on the change's code,
// or that fail there though they do not with the change's own tests.
func (v *Verifier) findLapsed(ctx context.Context, split Split, own, old *examination) ([]run.TestChange, error) {
	if old.tests == nil && !v.baseline.isStarted(old.placed.check) {
		return nil, nil
	}
	find := func(before outcomes) []run.TestChange {
		changes := differences(old, before)
		if old.placed.target.renaming.isRefactored {
			changes, _ = withoutPairs(changes, byLastName(split.Renames))
		}
		changes, _ = withoutPairs(changes, byFile)
		return slices.DeleteFunc(changes, func(change run.TestChange) bool {
			return !hasLapsed(change, own.tests[old.nameIn(own, change.Test)].Outcome)
		})
	}
	before, err := v.baseline.outcomesOf(ctx, old.placed.check, v.config.Progress)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, change := range find(before) {
		names = append(names, change.Test)
	}
	if names == nil {
		return nil, nil
	}
	before, err = v.baseline.confirmedOutcomesOf(ctx, old.placed.check, names, v.config.Progress)
	return find(before), err
}

// hasLapsed reports whether a change between the baseline and the old tests is one that the change's own tests hide.
func hasLapsed(change run.TestChange, own run.Outcome) bool {
	switch change.After {
	case run.TestFailed:
		return own != run.TestFailed
	case run.TestFlaky:
		return !change.Excused && own != run.TestFlaky
	case run.TestSkipped, run.TestAbsent:
		return change.Before.Ran()
	}
	return false
}
