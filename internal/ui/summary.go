package ui

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"aether/orchestrator/run"
)

const (
	shortList = 12 // rows of files or violations in a summary that is not Full
	tailLines = 15
)

// Summary is a run as a person reads it.
type Summary struct {
	Run   *run.Run
	Style Style
	// Tail returns the last lines of one of the run's logs.
	Tail func(r *run.Run, log string, lines int) ([]string, error)
	// AllTests returns those of the check that has a log, or nil. Only JUnit needs it.
	AllTests func(r *run.Run, log string) []run.Test
	// Full lists everything, and what the progress lines of a run would have said.
	Full bool
	// Remote is for a reader who has no shell here: it has the whole prompt, and suggests no command.
	Remote bool
	// Next, if set, gives the next steps for a reader who has other means than commands.
	Next func(*run.Run) []run.Suggestion
	// These are shown if they are set.
	Fingerprint string
	Decisions   []run.Decision
	// Ancestors has the runs that led to this one, the oldest first. Only Markdown shows them.
	Ancestors []*run.Run
}

var statusColours = map[run.Status]Colour{
	run.Verified:     Green,
	run.Applied:      Green,
	run.Unchanged:    Faint,
	run.Undone:       Faint,
	run.Running:      Cyan,
	run.Queued:       Cyan,
	run.Proposed:     Yellow,
	run.Waiting:      Faint,
	run.Skipped:      Faint,
	run.NoWorse:      Yellow,
	run.Unverified:   Yellow,
	run.TestsChanged: Yellow,
	run.Interrupted:  Yellow,
}

func (s Style) status(status run.Status, text string) string {
	return s.Paint(cmp.Or(statusColours[status], Red), text)
}

// Write writes the summary.
func (s Summary) Write(to io.Writer) error {
	r := s.Run
	about := ""
	if r.Backend != "" {
		about = "on " + Line(r.Under(r.Backend))
	}
	if r.DurationMS > 0 {
		about += " in " + elapsed(time.Duration(r.DurationMS)*time.Millisecond)
	}
	title := s.Style.Paint(Bold, "run "+r.ID)
	heading := fmt.Sprintf("%s %s %s\n", title, s.Style.status(r.Status, r.Label()), s.Style.Paint(Faint, about))
	sections := []string{
		heading + s.headline() + s.facts(),
		s.OldTests(r.Tests),
		s.headlineDetails(),
		s.preview(),
		s.parts(),
		s.message(),
		s.Files(),
		s.ignored(),
		s.violations(),
		s.packages(),
		s.setup(),
		s.checks(r.Checks, r.TestDiff),
		s.exitCodesOnly(),
		s.oldFailures(),
		s.testEdits(r.Tests, ""),
		s.review(),
		s.merge(),
		s.reasons(),
		s.next(),
	}
	sections = slices.DeleteFunc(sections, func(text string) bool { return text == "" })
	_, err := io.WriteString(to, strings.Join(sections, "\n"))
	return err
}

// exitCodesOnly tells the reader of a verified run if none of its checks has reported a test.
func (s Summary) exitCodesOnly() string {
	hasCounts := func(check run.CheckResult) bool { return check.Counts != nil }
	if s.Run.Verdict != run.Verified || len(s.Run.Checks) == 0 || slices.ContainsFunc(s.Run.Checks, hasCounts) {
		return ""
	}
	return "  " + s.Style.Paint(Faint, "No known test runner ran, so this rests on exit codes alone.") + "\n"
}

// oldFailures tells the reader of a no-worse run how later ones can be verified.
func (s Summary) oldFailures() string {
	if s.Run.Status != run.NoWorse || s.Run.TestTotals.Count(run.StillFailing) == 0 || s.Run.FailsInANewWay() {
		return ""
	}
	const advice = "To excuse a test that always fails, add it to the check's known_failures in aether.toml."
	return "  " + s.Style.Paint(Faint, advice) + "\n"
}

// message returns the agent's last message, if the summary is Full. Otherwise the live view has shown it.
// That of a revision is always there, as it would go into a commit.
func (s Summary) message() string {
	if !s.Full && s.Run.Kind != run.KindRevision {
		return ""
	}
	return s.Style.quoteProse(s.Run.Agent.Message)
}

// rows returns how many of a list to show, and the line that stands for the rest.
func (s Summary) rows(total int) (shown int, rest string) {
	if s.Full || total <= shortList+1 {
		return total, ""
	}
	return shortList, s.Style.Paint(Faint,
		fmt.Sprintf("  and %d more; see aether show %s", total-shortList, s.Run.ID)) + "\n"
}

func (s Summary) violations() string {
	shown, rest := s.rows(len(s.Run.Violations))
	var lines strings.Builder
	for _, violation := range s.Run.Violations[:shown] {
		fmt.Fprintf(&lines, "  %s %s: %s %s\n",
			s.Style.mark(false), violation.Rule, s.Style.Paint(Bold, Line(violation.Path)), Line(violation.Reason))
	}
	return lines.String() + rest
}

// next suggests commands to run next.
func (s Summary) next() string {
	if s.Remote {
		return ""
	}
	suggestions := run.NextSteps(s.Run)
	if s.Next != nil {
		suggestions = s.Next(s.Run)
	}
	const widestColumn = 72
	width := 0
	for _, suggestion := range suggestions {
		if own := runewidth.StringWidth(Line(suggestion.Command)); own <= widestColumn {
			width = max(width, own)
		}
	}
	var lines strings.Builder
	for i, suggestion := range suggestions {
		label := "next:"
		if i > 0 {
			label = "     "
		}
		command := s.Style.Paint(Cyan, pad(Line(suggestion.Command), width))
		fmt.Fprintf(&lines, "%s %s  %s\n", label, command, s.Style.Paint(Faint, "# "+suggestion.Purpose))
	}
	return lines.String()
}

func (s Summary) headline() string {
	text := s.Run.Evidence().Headline()
	if text == "" {
		return ""
	}
	return "  " + s.Style.Paint(Bold, text) + "\n"
}

// headlineDetails lists what the headline counts.
func (s Summary) headlineDetails() string {
	return s.testRows(ownTests(s.Run)) + s.findings() + s.coverage()
}

// reasons says why the run is not verified, with a line for each row of the verdict that holds.
func (s Summary) reasons() string {
	var lines strings.Builder
	for _, reason := range s.Run.Reasons() {
		status := s.Style.status(reason.Status, string(reason.Status)+":")
		lines.WriteString("  " + status + " " + shorten(Line(reason.Text), 500) + "\n")
	}
	return lines.String()
}
