package ui

import (
	"fmt"
	"slices"
	"strings"

	"aether/internal/phrase"
	"aether/orchestrator/run"
)

const (
	labelWidth    = 12
	longestName   = 200
	shortMessages = 3  // how many a summary that is not Full quotes
	shortRanges   = 12 // of lines, for each file
)

var effectColours = map[run.Effect]Colour{
	run.Broken:       Red,
	run.Silenced:     Yellow,
	run.Removed:      Yellow,
	run.StillFailing: Yellow,
	run.Excused:      Faint,
	run.Fixed:        Green,
	run.Added:        Green,
	run.Enabled:      Green,
}

// labelledTest is a test as a list has it.
type labelledTest struct {
	run.TestChange
	label, remark string
	colour        Colour
}

// labelled words each test by what the change does to it. Without a comparison, it goes by the outcome alone.
func labelled(tests []run.TestChange, isCompared bool) (all []labelledTest) {
	for _, test := range tests {
		effect := test.Effect()
		row := labelledTest{test, string(effect), test.Describe(), effectColours[effect]}
		switch {
		case effect == run.Excused:
		case !isCompared:
			row.label, row.remark, row.colour = string(test.After), "", Red
		case effect == run.StillFailing && test.Differs:
			row.label, row.remark = "still fails", "but in a new way"
		case effect == run.StillFailing:
			row.label, row.remark = "still fails", ""
		case effect == run.Fixed, effect == run.Added && test.After == run.TestPassed:
			row.remark = ""
		}
		all = append(all, row)
	}
	return all
}

// ownTests returns the run's listed tests, and how many there are in all.
func ownTests(r *run.Run) (tests []labelledTest, total int) {
	for _, effect := range run.Effects {
		total += r.TestTotals.Count(effect)
	}
	return labelled(r.TestDiff, r.TestTotals != nil), max(total, len(r.TestDiff))
}

// isBounded reports whether lists of tests and their messages are cut short. A chat has no room for them all.
func (s Summary) isBounded() bool { return !s.Full || s.Remote }

func (s Summary) row(colour Colour, label, name, remark string) string {
	line := "  " + s.Style.Paint(colour, pad(label, labelWidth)) + " " + shorten(Line(name), longestName)
	if remark != "" {
		line += "  " + s.Style.Paint(Faint, Line(remark))
	}
	return line + "\n"
}

// testRows lists the first of total tests, each with its own message.
func (s Summary) testRows(tests []labelledTest, total int) string {
	if s.isBounded() && total > shortList+1 {
		tests = tests[:min(len(tests), shortList)]
	}
	hasSeveralChecks := slices.ContainsFunc(tests, func(test labelledTest) bool { return test.Check != tests[0].Check })
	var rows strings.Builder
	quoted := 0
	for _, test := range tests {
		if hasSeveralChecks {
			test.remark = strings.TrimSpace(test.remark + " (check " + test.Check + ")")
		}
		rows.WriteString(s.row(test.colour, test.label, test.Test, test.remark))
		if test.Message != "" && (!s.isBounded() || quoted < shortMessages && (!test.Excused || test.Differs)) {
			rows.WriteString(s.quoteMessage(test.Message))
			quoted++
		}
	}
	return rows.String() + s.more(total-len(tests), "test")
}

// more returns the line that stands for the rest of a list, if there is any.
func (s Summary) more(count int, noun string) string {
	if count <= 0 {
		return ""
	}
	text := "  and " + phrase.Count(count, "more "+noun)
	if !s.Full {
		text += "; see aether show " + s.Run.ID
	}
	return s.Style.Paint(Faint, text) + "\n"
}

// quoteMessage quotes a test's or a runner's message. If that must be cut, it keeps both ends,
// since some runners put the cause first and others last.
func (s Summary) quoteMessage(message string) string {
	const first, last = 10, 4
	lines := strings.Split(strings.Trim(Output(message), "\n"), "\n")
	if left := len(lines) - first - last; s.isBounded() && left > 1 {
		lines = slices.Replace(lines, first, first+left, fmt.Sprintf("… %d more lines", left))
	}
	return s.quoteLines(strings.Join(lines, "\n"))
}

// quoteLines sets off a text that is safe already.
func (s Summary) quoteLines(text string) string {
	var quoted strings.Builder
	for line := range strings.Lines(text) {
		quoted.WriteString("  " + s.Style.gutter() + shorten(strings.TrimSuffix(line, "\n"), 300) + "\n")
	}
	return quoted.String()
}
