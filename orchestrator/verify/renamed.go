package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"aether/internal/lazy"
	"aether/orchestrator/run"
)

// This file finds the old failures that go by a new name.

// renaming says in which ways a tree's tests can have come by other names than the baseline's.
type renaming struct {
	// isEdited says that any test can have any name. The old tests then run too, and bear out what is found here.
	isEdited bool
	// isRefactored says that tests have moved, or have followed the names in code.
	isRefactored bool
	// newNames leads from the baseline's names in code to the change's, and oldNames back.
	newNames, oldNames map[string]string
}

func renamingOf(split Split) renaming {
	how := renaming{
		isEdited:     split.Edited != nil,
		isRefactored: split.HasMoves || len(split.Renames) > 0,
		newNames:     split.Renames,
		oldNames:     map[string]string{},
	}
	for old, name := range split.Renames {
		how.oldNames[name] = old
	}
	return how
}

// keyOf returns what a failing test has in common with the one that it used to be.
func (r renaming) keyOf(test, cause string) string {
	if r.isEdited {
		return cause
	}
	return cause + lastName(test, r.newNames)
}

var numbering = lazy.Regexp(`( ×|#)?\d+`)

// keepsName reports whether two names differ only in their file, their class and their numbers, or follow the code.
func (r renaming) keepsName(former, test string) bool {
	unnumbered := func(name string) string { return numbering().ReplaceAllString(lastName(name, r.newNames), "") }
	return former == test || unnumbered(former) == unnumbered(test)
}

// aliases pairs the names of failing tests with those that they have on the baseline.
type aliases struct{ former, current map[string]string }

func newAliases() aliases { return aliases{map[string]string{}, map[string]string{}} }

// formerName returns the name that a test has on the baseline.
func (a aliases) formerName(test string) string { return cmp.Or(a.former[test], test) }

func (a aliases) formerNames(tests []string) (names []string) {
	for _, test := range tests {
		names = append(names, a.formerName(test))
	}
	return names
}

// currentName is the reverse of formerName. It returns "" if another test has taken the name.
func (a aliases) currentName(test string) string {
	if a.current[test] == "" && a.former[test] == "" {
		return test
	}
	return a.current[test]
}

// rename returns the baseline's outcomes as they would be if its failing tests had today's names.
func (a aliases) rename(before outcomes) outcomes {
	if len(a.former) == 0 {
		return before
	}
	renamed := before
	renamed.Tests, renamed.Failures = maps.Clone(before.Tests), maps.Clone(before.Failures)
	for name, former := range a.former {
		delete(renamed.Tests, former)
		delete(renamed.Failures, former)
		if before.of(name) == run.TestPassed { // two rows of a table have changed places
			renamed.Tests[former] = run.TestPassed
		}
	}
	for name, former := range a.former {
		renamed.Tests[name], renamed.Failures[name] = before.Tests[former], before.Failures[former]
	}
	return renamed
}

// findRenamed pairs each failing test that looks new with an old one that failed alike, and no longer does by its name.
// It returns the baseline's outcomes again, with those old ones confirmed.
func (x *examination) findRenamed(ctx context.Context, failed []string, before outcomes) (outcomes, error) {
	how := x.placed.target.renaming
	if !how.isEdited && !how.isRefactored {
		return before, nil
	}
	x.dropMistakenAliases(before)
	lost := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(before.Failures)) {
		now, isThere := x.tests[name]
		hasLeft := !isThere || how.isEdited && now.Outcome != run.TestSkipped && !x.failsAsBefore(name, before)
		if hasLeft && x.aliases.current[name] == "" {
			key := how.keyOf(name, before.Failures[name].Cause)
			lost[key] = append(lost[key], name)
		}
	}
	hasNew := false
	for _, name := range failed {
		looksNew := before.of(name) == run.TestAbsent || how.isEdited && !x.failsAsBefore(name, before)
		if !looksNew || x.tests[name].Outcome != run.TestFailed {
			continue
		}
		if key := how.keyOf(name, x.causeOf(name)); len(lost[key]) > 0 {
			former := lost[key][0]
			lost[key] = lost[key][1:]
			x.aliases.former[name], x.aliases.current[former] = former, name
		} else if before.of(name) == run.TestAbsent {
			hasNew = true
		}
	}
	if hasNew && x.isMain() {
		x.noteUnpaired(slices.Concat(slices.Collect(maps.Values(lost))...))
	}
	if len(x.aliases.former) == 0 {
		return before, nil
	}
	return x.baseline.confirmedOutcomesOf(ctx, x.placed.check, x.aliases.formerNames(failed), x.progress)
}

// noteUnpaired gives a way out to one who has rewritten an old failure so that it cannot be recognised.
func (x *examination) noteUnpaired(lost []string) {
	gone := slices.DeleteFunc(lost, func(test string) bool { return x.tests[test].Outcome != "" })
	if len(gone) > 0 {
		const note = "%s fails without the change, and did not run with it; " +
			"if a new failure is that test rewritten, mark it as skipped, and apply with --accept-tests"
		x.progress.Notef(note, slices.Min(gone))
	}
}

// dropMistakenAliases is for an old failure that only seemed to be gone, as the runner had stopped before it.
func (x *examination) dropMistakenAliases(before outcomes) {
	for name, former := range x.aliases.former {
		if x.failsAsBefore(former, before) {
			delete(x.aliases.former, name)
			delete(x.aliases.current, former)
			x.blame(name, before.of(name))
		}
	}
}

// nameIn returns the name that one of this examination's tests has in another of the same check.
func (x *examination) nameIn(other *examination, test string) string {
	return other.aliases.currentName(x.aliases.formerName(test))
}
