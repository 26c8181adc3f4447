package run

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"aether/internal/phrase"
)

// Headline says in one line what the change does to the tests, and how much of it they ran, such as
// "fixes 1 test, adds 3, breaks none; 2 skipped as before; 3 of 41 changed lines never ran".
// It has only numbers and aether's own words, and is "" if there is nothing to count.
func (e Evidence) Headline() string {
	var clauses []string
	add := func(count int, text string) {
		if count > 0 {
			clauses = append(clauses, text)
		}
	}
	if totals := e.TestTotals; totals != nil {
		clauses = append(clauses, e.effectsClause())
		add(totals.Count(StillFailing), fmt.Sprint(totals.Count(StillFailing), " failing as before"))
		add(totals.Count(Excused), fmt.Sprint(totals.Count(Excused), " excused"))
		add(totals.SkippedAsBefore, fmt.Sprint(totals.SkippedAsBefore, " skipped as before"))
	} else if counts := e.totalCounts(); counts != (Counts{}) {
		clauses = append(clauses, "tests: "+counts.String())
	}
	lapsed := cmp.Or(e.Tests, &TestEdits{}).LapsedCount
	add(lapsed, phrase.Count(lapsed, "old test")+" no longer "+verb(lapsed, "hold"))
	if c := e.Coverage; c != nil {
		add(c.ChangedLines, c.linesClause())
		add(len(c.Unread), phrase.Count(len(c.Unread), "changed file")+" never opened")
	}
	add(len(e.Findings), phrase.Count(len(e.Findings), "finding"))
	return strings.Join(clauses, "; ")
}

// verb returns the form of a regular verb for so many subjects.
func verb(subjects int, stem string) string {
	if subjects == 1 {
		return stem + "s"
	}
	return stem
}

func (e Evidence) effectsClause() string {
	totals := e.TestTotals
	var parts []string
	add := func(does string, count int) {
		switch {
		case count == 0:
		case parts == nil:
			parts = append(parts, does+" "+phrase.Count(count, "test"))
		default:
			parts = append(parts, fmt.Sprint(does, " ", count))
		}
	}
	add("breaks", totals.Count(Broken))
	add("fixes", totals.Count(Fixed))
	add("adds", totals.Count(Added))
	add("enables", totals.Count(Enabled))
	add("moves", totals.Moved)
	add("skips", totals.Count(Silenced))
	add("removes", totals.Count(Removed))
	failing := e.checkNames(func(c CheckResult) bool { return c.Fails() && !c.IsNoWorse() })
	switch {
	case totals.Count(Broken) > 0:
	case failing != nil: // its tests may not have run at all, so "breaks none" would mislead
		parts = slices.Insert(parts, 0, "fails "+phrase.Count(len(failing), "check"))
	case e.Tests.AreNeeded() && parts == nil:
		return "changes the tests"
	case e.Tests.AreNeeded():
	case parts == nil:
		return "breaks no test"
	default:
		parts = append(parts, "breaks none")
	}
	return strings.Join(parts, ", ")
}

func (c *Coverage) linesClause() string {
	switch {
	case c.RunLines < c.ChangedLines:
		return fmt.Sprintf("%d of %s never ran", c.ChangedLines-c.RunLines, phrase.Count(c.ChangedLines, "changed line"))
	case len(c.Unmeasured) > 0:
		return phrase.Count(c.RunLines, "changed line") + " ran, and others were not measured"
	case c.ChangedLines == 1:
		return "its 1 changed line ran"
	}
	return fmt.Sprintf("all %d changed lines ran", c.ChangedLines)
}

func (e Evidence) totalCounts() (total Counts) {
	for _, check := range e.Checks {
		counts := cmp.Or(check.Counts, &Counts{})
		total.Passed += counts.Passed
		total.Failed += counts.Failed
		total.Skipped += counts.Skipped
		total.Flaky += counts.Flaky
	}
	return total
}

func (e Evidence) checkNames(where func(CheckResult) bool) (names []string) {
	for _, check := range e.Checks {
		if where(check) {
			names = append(names, check.Name)
		}
	}
	return names
}

// Reason is one row of the verdict that holds, and why. Its text may name files and tests, and so is untrusted.
type Reason struct {
	Status Status `json:"status"`
	Text   string `json:"text"`
}

// Reasons returns all that the checks have against the run, the worst first.
func (r *Run) Reasons() (reasons []Reason) {
	if !slices.Contains([]Status{Failed, NoWorse, TestsChanged, Unverified}, r.Verdict) || r.Unfinished() != nil {
		return nil
	}
	e := r.Evidence()
	addChecks := func(status Status, how string, where func(CheckResult) bool) {
		if names := e.checkNames(where); len(names) == 1 {
			reasons = append(reasons, Reason{status, "the check " + names[0] + " fails" + how})
		} else if names != nil {
			reasons = append(reasons, Reason{status, "the checks " + phrase.Few(names) + " fail" + how})
		}
	}
	anew := ""
	if broken := e.TestTotals.Count(Broken); broken > 0 {
		anew = fmt.Sprintf("; %s %s that did not without the change", phrase.Count(broken, "test"), verb(broken, "fail"))
	}
	addChecks(Failed, anew, CheckResult.FailsAnew)
	addChecks(Failed, ", as without the change; no test shows whether it is any worse", func(c CheckResult) bool {
		return c.Fails() && c.AsBefore && !c.IsNoWorse()
	})
	if e.checkNames(func(c CheckResult) bool { return c.Status == CheckMutated }) != nil {
		const remedy = "a check has rewritten files of the tree; if it is meant to, have git ignore them, " +
			"or list them in its `writes` in aether.toml"
		reasons = append(reasons, Reason{Failed, remedy})
	}
	addChecks(NoWorse, ", but only by tests that fail without the change too", CheckResult.IsNoWorse)
	if e.NeedsItsTests() {
		reasons = append(reasons, Reason{TestsChanged, e.Tests.Describe()})
	}
	for _, doubt := range e.Doubts() {
		reasons = append(reasons, Reason{Unverified, doubt})
	}
	return reasons
}

// StoppedEarly is the message of the error for a runner whose report is not whole. It names no cause.
const StoppedEarly = "it stopped before it had reported all its tests"

// IsExplainedBy reports whether the check's own errors, or the messages of some tests, say why it fails.
// Otherwise only its log can.
func (c CheckResult) IsExplainedBy(tests []TestChange) bool {
	if c.Status != CheckFailed {
		return false
	}
	namesCause := func(failure ReportError) bool { return failure.Message != StoppedEarly }
	if len(c.Errors) > 0 {
		return slices.ContainsFunc(c.Errors, namesCause)
	}
	// A check that has a reason of its own, and is worse than before, fails by more than its old failures.
	oldOnesExplain := c.AsBefore || c.Reason == ""
	return slices.ContainsFunc(tests, func(test TestChange) bool {
		isCause := test.Effect() == Broken || test.Effect() == StillFailing && oldOnesExplain
		return test.Check == c.Name && test.Message != "" && isCause
	})
}

// String returns such as "41 passed, 2 skipped".
func (c Counts) String() string {
	var parts []string
	add := func(count int, outcome Outcome) {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", outcome))
		}
	}
	add(c.Failed, TestFailed)
	add(c.Flaky, TestFlaky)
	add(c.Passed, TestPassed)
	add(c.Skipped, TestSkipped)
	return cmp.Or(strings.Join(parts, ", "), "no tests")
}

// Describe says how the test ends, and how it did on the baseline.
func (c TestChange) Describe() string {
	now := map[Outcome]string{
		TestPassed:  "passes",
		TestFailed:  "fails",
		TestSkipped: "is skipped",
		TestFlaky:   "passes only sometimes",
		TestAbsent:  "is gone",
	}[c.After]
	switch {
	case c.Excused && c.After == TestFlaky:
		return now + ", and is known to be flaky"
	case c.Excused && c.Differs:
		return now + " in a new way, and is in known_failures"
	case c.Excused:
		return now + ", and is in known_failures"
	case c.Differs:
		return now + " in a new way"
	case c.Before == TestAbsent:
		return "is new, and " + now
	case c.Before == TestFailed:
		return now + "; failed before"
	case c.Before == TestPassed:
		return now + "; passed before"
	}
	return fmt.Sprintf("%s; was %s before", now, c.Before)
}

// Ranges returns the lines as "3, 7-9". After so many ranges, it only counts the rest.
func (f FileLines) Ranges(most int) string {
	var ranges []string
	rest := f.Lines
	for len(rest) > 0 && len(ranges) < most {
		length := 1
		for length < len(rest) && rest[length] == rest[0]+length {
			length++
		}
		text := strconv.Itoa(rest[0])
		if length > 1 {
			text += "-" + strconv.Itoa(rest[length-1])
		}
		ranges = append(ranges, text)
		rest = rest[length:]
	}
	if len(rest) > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(ranges, ", "), len(rest))
	}
	return strings.Join(ranges, ", ")
}

// Describe says what such a line does.
func (k FindingKind) Describe() string {
	switch k {
	case KnowsTheRunner:
		return "can tell that it is being tested"
	case NotSearched:
		return "was not searched, as the change is too large"
	case Suppression:
		return "switches a check off here"
	}
	return string(k)
}

// Describe says what was seen on the old code.
func (p Proof) Describe() string {
	switch p {
	case ProofByFailure:
		return "a new test fails on the old code"
	case ProofByExitCode:
		return "a check fails on the old code, and names no test"
	case ProofByBuild:
		return "the new tests do not build on the old code"
	}
	return string(p)
}

// SortByEffect puts first the tests that a reviewer most needs to see.
func SortByEffect(changes []TestChange) {
	slices.SortStableFunc(changes, func(a, b TestChange) int {
		return slices.Index(Effects, a.Effect()) - slices.Index(Effects, b.Effect())
	})
}
