package run

import (
	"iter"
	"slices"
	"strings"
)

// Outcome is how one test ended.
type Outcome string

// The outcomes of a test.
const (
	TestPassed  Outcome = "passed"
	TestFailed  Outcome = "failed"
	TestSkipped Outcome = "skipped"
	TestFlaky   Outcome = "flaky" // it both passed and failed on one tree
	TestAbsent  Outcome = "absent"
)

// Outcomes has them all.
var Outcomes = []Outcome{TestPassed, TestFailed, TestSkipped, TestFlaky, TestAbsent}

// Ran reports whether a test with this outcome was carried out.
func (o Outcome) Ran() bool { return o == TestPassed || o == TestFailed || o == TestFlaky }

// Test is one test of a check. All its texts come from untrusted code.
type Test struct {
	// Name is the same in every run. It has the test's file or package, then "::", then the rest.
	Name       string  `json:"name"`
	Outcome    Outcome `json:"outcome"`
	Message    string  `json:"message,omitempty"` // why it failed, or was skipped
	DurationMS int64   `json:"duration_ms,omitempty"`
	Place      Place   `json:"place,omitzero"`
	// Subtests has those that fail, of a test whose runner counts it as one with all of them.
	Subtests []Subtest `json:"subtests,omitempty"`
	// Logged counts the entries in its log, if it fails, and its runner lets a test go on after an error.
	Logged int `json:"logged,omitempty"`
}

// Subtest is one that has failed. Neither of its fields need be the same in every run.
type Subtest struct {
	Index  int    `json:"index"`            // from 1, among all that ran in its test
	Digest string `json:"digest,omitempty"` // of its description; "" for a failure outside them, which ends the test
}

// Place says which of several tests of one name has failed. It is zero unless another of them has not.
type Place struct {
	Name  string `json:"name"` // the one that they share
	Count int    `json:"count"`
	Index int    `json:"index,omitempty"` // from 1; 0 if the runner's order may vary
}

// IsComparable reports whether two places, from two runs, are sure to count the same tests in the same order.
func (p Place) IsComparable(other Place) bool {
	return p.Index > 0 && other.Index > 0 && p.Count == other.Count
}

// Report is what the test runners in one check have said.
type Report struct {
	Runners []string `json:"runners"`
	Tests   []Test   `json:"tests"` // each name is there once
	// Errors are the failures that are no test's: a file that does not load, a runner that stops halfway.
	Errors []ReportError `json:"errors,omitempty"`
	// NoTestCode is the exit code with which the runner says that it has found no test.
	NoTestCode int `json:"no_test_code,omitempty"`
}

// ReportError is one failure that is no test's.
type ReportError struct {
	Name    string `json:"name"` // a file, a package or a runner
	Message string `json:"message"`
}

// Counts counts a check's tests by their outcome.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	Flaky   int `json:"flaky"`
}

// CountsOf counts some tests.
func CountsOf(tests []Test) (counts Counts) {
	for _, test := range tests {
		switch test.Outcome {
		case TestPassed:
			counts.Passed++
		case TestFailed:
			counts.Failed++
		case TestSkipped:
			counts.Skipped++
		case TestFlaky:
			counts.Flaky++
		}
	}
	return counts
}

// Ran returns how many of the tests were carried out. It accepts nil.
func (c *Counts) Ran() int {
	if c == nil {
		return 0
	}
	return c.Passed + c.Failed + c.Flaky
}

// RanNoTest reports whether a check that has ended with this code found nothing wrong only because it tested nothing.
func (r *Report) RanNoTest(exitCode int) bool {
	ran := slices.ContainsFunc(r.Tests, func(test Test) bool { return test.Outcome.Ran() })
	return !ran && len(r.Errors) == 0 && (exitCode == 0 || exitCode == r.NoTestCode)
}

// MaxListedTests bounds each list of tests in a run's record. Its totals count them all.
const MaxListedTests = 500

// TestChange is a test whose outcome is worth a mention, beside its outcome on the baseline.
type TestChange struct {
	Check  string  `json:"check"`
	Test   string  `json:"test"`
	Before Outcome `json:"before"`
	After  Outcome `json:"after"`
	// Excused says that it fails, or flips, and does not count: it is in known_failures, or was flaky before.
	Excused bool `json:"excused,omitempty"`
	// Differs says that a test of its name fails on the baseline too, but in another way.
	Differs bool   `json:"differs,omitempty"`
	Message string `json:"message,omitempty"`
}

// FailsInANewWay reports whether an old failure that is not excused fails otherwise than on the baseline.
func (r *Run) FailsInANewWay() bool {
	return slices.ContainsFunc(r.TestDiff, func(test TestChange) bool { return test.Differs && !test.Excused })
}

// Effect is what a change does to one test.
type Effect string

// The effects, from the one that a reviewer most needs to see.
const (
	Broken       Effect = "broken"   // it fails or flips, and did not before
	Silenced     Effect = "silenced" // it ran before, and is skipped now
	Removed      Effect = "removed"
	StillFailing Effect = "still-failing"
	Excused      Effect = "excused"
	Fixed        Effect = "fixed"
	Added        Effect = "added"
	Enabled      Effect = "enabled" // it was skipped before, and passes now
)

// Effects has them all, in that order.
var Effects = []Effect{Broken, Silenced, Removed, StillFailing, Excused, Fixed, Added, Enabled}

// Effect says what the change does to the test.
func (c TestChange) Effect() Effect {
	switch {
	case c.Excused:
		return Excused
	case c.After == TestFailed && c.Before == TestFailed:
		return StillFailing
	case c.After == TestFailed, c.After == TestFlaky:
		return Broken
	case c.After == TestAbsent:
		return Removed
	case c.Before == TestAbsent:
		return Added
	case c.After == TestSkipped:
		return Silenced
	case c.Before == TestSkipped:
		return Enabled
	}
	return Fixed
}

// TestTotals counts what a change does to the tests of all its checks.
type TestTotals struct {
	Effects map[Effect]int `json:"effects"`
	// Moved counts the tests that pass under another name, and SkippedAsBefore those that are skipped on both trees.
	Moved           int `json:"moved,omitempty"`
	SkippedAsBefore int `json:"skipped_as_before,omitempty"`
}

// Count returns on how many tests the change has an effect. It accepts nil.
func (t *TestTotals) Count(effect Effect) int {
	if t == nil {
		return 0
	}
	return t.Effects[effect]
}

// KnownAmong returns those of some failed tests that are known failures. A test fails with its subtest, and so is one too.
func (c Check) KnownAmong(failed []string) map[string]bool {
	listed := make(map[string]bool, len(c.KnownFailures))
	for _, name := range c.KnownFailures {
		listed[name] = true
	}
	known := map[string]bool{}
	for _, test := range failed {
		if !slices.ContainsFunc(namesFor(test), func(name string) bool { return listed[name] }) {
			continue
		}
		known[test] = true
		for end := len(test) - 1; end > strings.LastIndex(test, "::"); end-- {
			if test[end] == '/' {
				known[test[:end]] = true
			}
		}
	}
	return known
}

// KnownFailuresBeyond returns the known failures that name none of some tests.
func (c Check) KnownFailuresBeyond(tests iter.Seq[string]) []string {
	if len(c.KnownFailures) == 0 {
		return nil
	}
	names := map[string]bool{}
	for test := range tests {
		for _, name := range namesFor(test) {
			names[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(c.KnownFailures), func(name string) bool { return names[name] })
}

// namesFor returns the names that cover a test: its own, that without its file or package, and those of which it is a case.
func namesFor(test string) (names []string) {
	for hasMore := true; hasMore; _, test, hasMore = strings.Cut(test, "::") {
		names = append(names, test)
		for end, letter := range test {
			if letter == '[' || letter == '/' {
				names = append(names, test[:end])
			}
		}
	}
	return names
}
