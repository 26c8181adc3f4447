package ui

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/mattn/go-runewidth"

	"aether/internal/phrase"
	"aether/internal/store"
)

const (
	shortList = 12 // rows of files or violations in a summary that is not Full
	tailLines = 15
)

// Summary is a run as a person reads it.
type Summary struct {
	Run   *store.Run
	Style Style
	// Tail returns the last lines of one of the run's logs.
	Tail func(log string, lines int) ([]string, error)
	// Full lists everything, and what the progress lines of a run would have said.
	Full bool
}

var statusColours = map[store.Status]Colour{
	store.Verified: Green, store.Applied: Green, store.Unchanged: Faint, store.Undone: Faint, store.Running: Cyan,
	store.Unverified: Yellow, store.Interrupted: Yellow,
}

func (s Style) status(status store.Status, text string) string {
	return s.Paint(cmp.Or(statusColours[status], Red), text)
}

// Write writes the summary.
func (s Summary) Write(to io.Writer) error {
	run := s.Run
	about := "on " + run.Backend
	if run.DurationMS > 0 {
		about += " in " + elapsed(time.Duration(run.DurationMS)*time.Millisecond)
	}
	heading := fmt.Sprintf("%s %s %s\n", s.Style.Paint(Bold, "run "+run.ID), s.Style.status(run.Status, string(run.Status)), s.Style.Paint(Faint, about))
	sections := []string{heading + s.facts(), s.message(), s.Files(), s.violations(), s.packages(), s.setup(), s.Checks(run.Checks), s.merge(), s.next()}
	_, err := io.WriteString(to, strings.Join(slices.DeleteFunc(sections, func(text string) bool { return text == "" }), "\n"))
	return err
}

func (s Summary) facts() string {
	run := s.Run
	var facts strings.Builder
	add := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&facts, "  %s %s\n", s.Style.Paint(Faint, pad(name, 11)), Line(value))
		}
	}
	if s.Full {
		add(string(run.Kind), shorten(run.Subject, 400))
		add("follows", run.Parent)
		add("repository", run.Repository)
		add("started", run.StartedAt.Local().Format(time.DateTime))
		add("sandbox", fmt.Sprintf("image %s, seccomp %s", strings.TrimSpace(run.Image+" "+run.ImageDigest), run.Seccomp))
		add("hidden", phrase.FewOf(run.Hidden.First, run.Hidden.Count))
		add("error", run.Error)
	}
	if agent := run.Agent; agent.Name != "" {
		about := strings.TrimSpace(agent.Name + " " + agent.Model)
		if s.Full {
			about += " at " + agent.Endpoint
		}
		add("agent", about+", "+describeUsage(agent))
		add("skills", strings.Join(agent.Skills, ", "))
	}
	add("left behind", phrase.FewOf(run.LeftBehind.First, run.LeftBehind.Count))
	if code := run.Agent.ExitCode; run.Status == store.AgentFailed && code != nil {
		add("stopped", cmp.Or(run.Agent.Stopped, fmt.Sprintf("exited with code %d", *code)))
		if s.Full {
			facts.WriteString(s.tail(run.Agent.Log))
		}
	}
	return facts.String()
}

func describeUsage(agent store.Agent) string {
	count := func(tokens int64) string {
		return units.CustomSize("%.3g%s", float64(tokens), 1000, []string{"", "k", "M", "G"})
	}
	used := agent.Usage
	text := fmt.Sprintf("%s, %s tokens in (%s cached), %s out", phrase.Count(int(used.Requests), "request"), count(used.InputTokens), count(used.CachedTokens), count(used.OutputTokens))
	if agent.Rounds > 1 {
		text += ", " + phrase.Count(agent.Rounds-1, "repair")
	}
	return text
}

// message is left to the live view, unless the summary is Full.
func (s Summary) message() string {
	if !s.Full {
		return ""
	}
	return s.Style.Quote(s.Run.Agent.Message)
}

// rows returns how many of a list to show, and the line that stands for the rest.
func (s Summary) rows(total int) (shown int, rest string) {
	if s.Full || total <= shortList+1 {
		return total, ""
	}
	return shortList, s.Style.Paint(Faint, fmt.Sprintf("  and %d more; see aether show %s", total-shortList, s.Run.ID)) + "\n"
}

// Files returns the change, a file to a line, with line counts.
func (s Summary) Files() string {
	if len(s.Run.Files) == 0 {
		return ""
	}
	const widestColumn = 60
	shown, rest := s.rows(len(s.Run.Files))
	width := 0
	for _, file := range s.Run.Files[:shown] {
		width = max(width, min(runewidth.StringWidth(Line(file.Path)), widestColumn))
	}
	var lines strings.Builder
	var total store.File
	for i, file := range s.Run.Files {
		total.Added, total.Deleted = total.Added+file.Added, total.Deleted+file.Deleted
		if i < shown {
			letter := s.Style.Paint(cmp.Or(map[string]Colour{"added": Green, "deleted": Red}[file.Change], Yellow), strings.ToUpper(file.Change[:1]))
			lines.WriteString(strings.TrimRight(fmt.Sprintf("  %s %s  %s", letter, pad(Line(file.Path), width), s.counts(file)), " ") + "\n")
		}
	}
	if len(s.Run.Files) == 1 {
		return lines.String()
	}
	return lines.String() + rest + strings.TrimRight(fmt.Sprintf("  %s  %s", phrase.Count(len(s.Run.Files), "file"), s.counts(total)), " ") + "\n"
}

func (s Summary) counts(file store.File) string {
	var parts []string
	if file.Binary {
		parts = append(parts, s.Style.Paint(Faint, "binary"))
	}
	if file.Added > 0 {
		parts = append(parts, s.Style.Paint(Green, fmt.Sprintf("+%d", file.Added)))
	}
	if file.Deleted > 0 {
		parts = append(parts, s.Style.Paint(Red, fmt.Sprintf("-%d", file.Deleted)))
	}
	return strings.Join(parts, " ")
}

func (s Summary) violations() string {
	shown, rest := s.rows(len(s.Run.Violations))
	var lines strings.Builder
	for _, violation := range s.Run.Violations[:shown] {
		fmt.Fprintf(&lines, "  %s %s: %s %s\n", s.Style.mark(false), violation.Rule, s.Style.Paint(Bold, Line(violation.Path)), Line(violation.Reason))
	}
	return lines.String() + rest
}

func (s Summary) packages() string {
	packages := s.Run.Packages
	if packages == nil {
		return ""
	}
	heading := "  " + phrase.Count(packages.Count, "new package")
	switch {
	case packages.Count == 0:
		return "  the change edits what set-up runs, and the checks had the packages from before\n"
	case packages.Untested:
		heading += ", not installed; the checks had the old ones"
	case !packages.SetUp:
		heading += ", not installed"
	}
	shown, rest := s.rows(len(packages.New))
	lines := heading + ":\n"
	for _, name := range packages.New[:shown] {
		lines += "    " + shorten(Line(name), 200) + "\n"
	}
	return lines + rest
}

// setup leaves one that failed for the change to the checks, among which it stands.
func (s Summary) setup() string {
	setup := s.Run.Setup
	if setup == nil || setup.Status.Fails() && setup.ForChange || !setup.Status.Fails() && !s.Full && setup.Refused == nil {
		return ""
	}
	check := store.Check{Name: "setup", Command: setup.Command, Status: setup.Status, ExitCode: setup.ExitCode, DurationMS: setup.DurationMS, Reason: setup.Reason, Log: setup.Log}
	if setup.Cached {
		check.Reason = "an earlier run installed them"
	}
	text := s.Checks([]store.Check{check})
	for _, hosts := range []Field{{"reached", setup.Reached}, {"refused", setup.Refused}} {
		if hosts.Values != nil {
			text += fmt.Sprintf("    %s %s\n", s.Style.Paint(Faint, hosts.Name), Line(strings.Join(hosts.Values, ", ")))
		}
	}
	return text
}

// Checks returns each check's outcome and, if it failed, the end of its log.
func (s Summary) Checks(checks []store.Check) string {
	var lines strings.Builder
	for _, check := range checks {
		mark := s.Style.mark(!check.Status.Fails())
		if check.Status == store.CheckSkipped {
			mark = map[Style]string{true: s.Style.Paint(Faint, "-"), false: "skip"}[s.Style]
		}
		fmt.Fprintf(&lines, "  %s %s %s  %s\n", mark, s.Style.Paint(Bold, Line(check.Name)), Line(outcomeOf(check)), s.Style.Paint(Faint, shorten(Line(check.Command), 60)))
		if check.Status.Fails() || check.RanNoTest {
			lines.WriteString(s.tail(check.Log))
		}
	}
	return lines.String()
}

func outcomeOf(check store.Check) string {
	text := string(check.Status)
	switch {
	case check.Reason != "":
		text += ": " + check.Reason
	case check.Status == store.CheckPassed:
		text += " in " + elapsed(time.Duration(check.DurationMS)*time.Millisecond)
	default:
		text += fmt.Sprintf(" with exit code %d", check.ExitCode)
	}
	switch {
	case check.OnBaseline == "" || check.OnBaseline == store.CheckSkipped:
		return text
	case check.OnBaseline.Fails():
		return text + " (it fails without the change too)"
	}
	return text + " (it passes without the change)"
}

func (s Summary) tail(log string) string {
	lines, err := s.Tail(log, tailLines)
	if err != nil {
		lines = []string{"(the log cannot be read: " + err.Error() + ")"}
	}
	text := Output(strings.Join(lines, ""))
	var quoted strings.Builder
	for line := range strings.Lines(text) {
		quoted.WriteString("  " + s.Style.gutter() + shorten(strings.TrimSuffix(line, "\n"), 300) + "\n")
	}
	if advice := adviceFor(text); advice != "" && s.Run.Packages == nil && s.Run.Setup == nil {
		quoted.WriteString("    " + advice + "\n")
	}
	if strings.Contains(text, "not found in the sandbox") && s.Run.ImageDigest != "" {
		quoted.WriteString("    The sandbox has only the programs of the image " + Line(s.Run.Image) + ".\n")
	}
	return quoted.String()
}

func (s Summary) merge() string {
	if s.Run.Merge == nil || len(s.Run.Merge.Checks) == 0 {
		return ""
	}
	return "  merged with your edits:\n" + s.Checks(s.Run.Merge.Checks)
}

func (s Summary) next() string {
	suggestions := suggest(s.Run)
	width := 0
	for _, suggestion := range suggestions {
		width = max(width, runewidth.StringWidth(Line(suggestion.command)))
	}
	var lines strings.Builder
	for i, suggestion := range suggestions {
		label := "next:"
		if i > 0 {
			label = "     "
		}
		fmt.Fprintf(&lines, "%s %s  %s\n", label, s.Style.Paint(Cyan, pad(Line(suggestion.command), width)), s.Style.Paint(Faint, "# "+suggestion.purpose))
	}
	return lines.String()
}
