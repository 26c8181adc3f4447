package verify

import (
	"cmp"
	"slices"
	"strings"

	"aether/internal/lazy"
	"aether/orchestrator/run"
)

// differences lists the tests of a check that end otherwise than on the baseline, or badly on both trees.
func differences(x *examination, before outcomes) (changes []run.TestChange) {
	check := x.placed.check.Name
	before = x.aliases.rename(before)
	for name, test := range x.tests {
		was := cmp.Or(x.anew[name], before.of(name))
		if was != test.Outcome || was == run.TestFailed {
			changes = append(changes, run.TestChange{
				Check:   check,
				Test:    name,
				Before:  was,
				After:   test.Outcome,
				Excused: x.excused[name],
				Differs: x.failsOtherwise(name, before),
				Message: test.Message,
			})
		}
	}
	for name, was := range before.Tests {
		if _, isThere := x.tests[name]; !isThere && was.Ran() {
			changes = append(changes, run.TestChange{Check: check, Test: name, Before: was, After: run.TestAbsent})
		}
	}
	slices.SortFunc(changes, func(a, b run.TestChange) int { return cmp.Compare(a.Test, b.Test) })
	return changes
}

// withoutPairs drops each test that is gone together with a new one that ends as well, and has the same key.
// It returns how many such pairs there were. A key of "" pairs with none.
func withoutPairs(changes []run.TestChange, keyOf func(run.TestChange) string) (rest []run.TestChange, pairs int) {
	added := map[string][]int{}
	for i, change := range changes {
		if key := keyOf(change); change.Before == run.TestAbsent && change.After == run.TestPassed && key != "" {
			added[key] = append(added[key], i)
		}
	}
	paired := map[int]bool{}
	for i, change := range changes {
		if key := keyOf(change); change.After == run.TestAbsent && len(added[key]) > 0 {
			paired[i], paired[added[key][0]] = true, true
			added[key] = added[key][1:]
		}
	}
	for i, change := range changes {
		if !paired[i] {
			rest = append(rest, change)
		}
	}
	return rest, len(paired) / 2
}

var word = lazy.Regexp(`[\pL\pN_$]+`)

// lastName returns the part of a test's name that it keeps when its file moves, with these names changed.
func lastName(test string, renames map[string]string) string {
	last := test[strings.LastIndex("::"+test, "::"):]
	return word().ReplaceAllStringFunc(last, func(name string) string { return cmp.Or(renames[name], name) })
}

// byLastName pairs the tests that have only moved, or followed these names.
func byLastName(renames map[string]string) func(run.TestChange) string {
	return func(change run.TestChange) string { return lastName(change.Test, renames) }
}

// byFile pairs the tests of one file or package, unless the one that is gone used to fail.
// Where the tests' own code is as it was, their names can only have changed with the data that they are made from.
func byFile(change run.TestChange) string {
	if change.Before == run.TestFailed {
		return ""
	}
	file, _, _ := strings.Cut(change.Test, "::")
	return file
}

// testDiff collects what a change does to the tests of all its checks.
type testDiff struct {
	changes []run.TestChange
	totals  *run.TestTotals
}

func (d *testDiff) add(x *examination, before outcomes, renames map[string]string) {
	if x.tests == nil && before.Tests == nil {
		return
	}
	d.totals = cmp.Or(d.totals, &run.TestTotals{Effects: map[run.Effect]int{}})
	changes, moved := withoutPairs(differences(x, before), byLastName(renames))
	if x.result.FailsAnew() { // then it has stopped early, and a test that it did not get to is not gone
		changes = slices.DeleteFunc(changes, func(change run.TestChange) bool { return change.After == run.TestAbsent })
	}
	d.totals.Moved += moved
	for _, change := range changes {
		d.totals.Effects[change.Effect()]++
	}
	for name, test := range x.tests {
		if test.Outcome == run.TestSkipped && before.of(name) == run.TestSkipped {
			d.totals.SkippedAsBefore++
		}
	}
	d.changes = append(d.changes, changes...)
}

// listed returns the changes that a run's record has room for, the most important first, with their texts redacted.
func listed(changes []run.TestChange, logs run.Logs) []run.TestChange {
	const mostMessages = 50
	run.SortByEffect(changes)
	changes = changes[:min(len(changes), run.MaxListedTests)]
	for i, change := range changes {
		changes[i].Test, changes[i].Message = logs.Redact(change.Test), ""
		if i < mostMessages && change.Message != "" {
			changes[i].Message = logs.Redact(change.Message)
		}
	}
	return changes
}

// saveUnlisted keeps each check's changes beside its log, if they are more than a run's record has room for.
func saveUnlisted(changes []run.TestChange, checks []*examination, logs run.Logs) {
	if len(changes) <= run.MaxListedTests {
		return
	}
	for _, x := range checks {
		isOthers := func(change run.TestChange) bool { return change.Check != x.placed.check.Name }
		if x.result.Log != "" {
			logs.SaveChanges(x.result.Log, slices.DeleteFunc(slices.Clone(changes), isOthers))
		}
	}
}
