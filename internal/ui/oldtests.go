package ui

import (
	"slices"

	"aether/internal/phrase"
	"aether/orchestrator/run"
)

// Tests returns what a change does to the tests, and how the checks end without that.
func (s Summary) Tests(tests *run.TestEdits) string { return s.testEdits(tests, s.OldTests(tests)) }

// testEdits is Tests with some text for the old tests that no longer hold. A summary has listed those already.
func (s Summary) testEdits(tests *run.TestEdits, lapsed string) string {
	switch {
	case tests == nil:
		return ""
	case !tests.AreNeeded() && len(tests.Checks) == 0:
		return "  it edits tests that no check runs: " + Line(phrase.Few(tests.Files)) + "\n"
	case !tests.AreNeeded():
		return s.Style.Paint(Faint, "  "+Line(harmlessEdits(tests))) + "\n"
	}
	text := s.editedTests(tests) + lapsed
	if len(tests.Checks) > 0 {
		text += "  with the tests as they were:\n" + s.checks(tests.Checks, tests.Lapsed)
	}
	return text
}

// harmlessEdits words edits to the tests that the change does not need.
func harmlessEdits(tests *run.TestEdits) string {
	text := "the old tests pass too, without its edits to " + phrase.Few(tests.Files)
	if slices.ContainsFunc(tests.Checks, run.CheckResult.Fails) {
		text = "the old tests end no worse, without its edits to " + phrase.Few(tests.Files)
	}
	if len(tests.Renamed) > 0 {
		text += ", once they follow its renaming of " + phrase.Few(tests.Renamed)
	}
	return text
}

func (s Summary) editedTests(tests *run.TestEdits) string {
	if len(tests.Files) == 0 {
		return ""
	}
	text := "  it edits"
	if tests.DecideTheChecks() {
		text = "  it passes only with its own edits to"
	}
	if tests.Accepted {
		text += " these, which you accepted"
	}
	text += ":\n"
	shown, rest := s.rows(len(tests.Files))
	for _, path := range tests.Files[:shown] {
		text += "    " + s.Style.Paint(Bold, Line(path))
		if slices.Contains(tests.Lost, path) {
			text += " (deleted, with the tests in it)"
		}
		text += "\n"
	}
	return text + rest
}

// OldTests lists the tests from before the change that now fail, are skipped or are gone. It accepts nil.
func (s Summary) OldTests(tests *run.TestEdits) string {
	if tests == nil || len(tests.Lapsed) == 0 {
		return ""
	}
	heading := "  tests from before the change that now fail, are skipped or are gone"
	if tests.Accepted {
		heading += ", which you accepted"
	}
	return heading + ":\n" + s.testRows(lapsedTests(tests), tests.LapsedCount)
}

// lapsedTests returns the baseline's tests that fail, are skipped or are gone on the change's code.
func lapsedTests(edits *run.TestEdits) (all []labelledTest) {
	for _, test := range edits.Lapsed {
		all = append(all, labelledTest{test, "old test", test.Describe(), Yellow})
	}
	return all
}
