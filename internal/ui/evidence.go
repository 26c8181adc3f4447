package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"aether/internal/phrase"
	"aether/internal/shell"
	"aether/orchestrator/run"
)

// packages lists the packages that the change adds, and says whether the checks had them.
func (s Summary) packages() string {
	packages := s.Run.Packages
	if packages == nil {
		return ""
	}
	heading := "  " + phrase.Count(packages.Count, "new package")
	switch {
	case packages.Count == 0:
		return "  the change edits what set-up runs, and the checks had the packages from before\n"
	case packages.Installed == packages.Count && packages.Untested:
		heading += "; the change also edits what set-up runs, and the checks had the packages from before"
	case len(packages.Missing()) == 0:
	case packages.Installed > 0:
		heading += fmt.Sprintf(", the first %d not installed", packages.Count-packages.Installed)
	case packages.Untested:
		heading += ", not installed; the checks ran all the same"
	default:
		heading += ", not installed"
	}
	shown, rest := s.rows(len(packages.New))
	lines := heading + ":\n"
	for _, name := range packages.New[:shown] {
		lines += "    " + shorten(Line(name), 200) + "\n"
	}
	return lines + rest
}

// setup shows the set-up step if it failed or was refused a host, or if the summary is Full.
// A set-up that failed for the change is left out, as it is listed among the checks.
func (s Summary) setup() string {
	setup := s.Run.Setup
	if setup == nil || setup.Status.Fails() && setup.ForChange {
		return ""
	}
	if !setup.Status.Fails() && setup.Refused == nil && !s.Full {
		return ""
	}
	text := s.checks([]run.CheckResult{setup.AsCheck()}, nil)
	for _, hosts := range []Field{{"reached", setup.Reached}, {"refused", setup.Refused}} {
		if hosts.Values != nil {
			text += fmt.Sprintf("    %s %s\n", s.Style.Paint(Faint, hosts.Name), Line(strings.Join(hosts.Values, ", ")))
		}
	}
	return text
}

// checks returns each check's outcome and, if it failed, what the listed tests do not say of the cause.
func (s Summary) checks(checks []run.CheckResult, listed []run.TestChange) string {
	var lines strings.Builder
	for _, check := range checks {
		mark := s.Style.mark(!check.Status.Fails())
		if check.Status == run.CheckSkipped {
			mark = s.Style.symbol(Faint, "-", "skip")
		}
		name := s.Style.Paint(Bold, Line(check.Name))
		command := s.Style.Paint(Faint, shortCommand(check.Command))
		fmt.Fprintf(&lines, "  %s %s %s  %s\n", mark, name, Line(outcomeOf(check)), command)
		if check.Status.Fails() || check.RanNoTest {
			lines.WriteString(s.cause(check, listed))
		}
		if check.Denied != nil && check.Status.Fails() {
			lines.WriteString("    " + Line(check.Denied.String()) + "\n")
		}
		lines.WriteString(s.lacks(check))
	}
	return lines.String()
}

// shortCommand fits a check's commands into a line. Those that come before its own are the first to go.
func shortCommand(commands string) string {
	const width = 60
	whole := Line(commands)
	if last := shell.LastCommand(commands); last != commands && shorten(whole, width) != whole {
		return shorten("… && "+Line(last), width)
	}
	return shorten(whole, width)
}

// cause quotes a runner's errors. It quotes the end of the log only if neither they nor a test say why a check fails.
func (s Summary) cause(check run.CheckResult, listed []run.TestChange) string {
	var text strings.Builder
	for i, failure := range check.Errors {
		text.WriteString("    " + s.Style.Paint(Red, "error") + " in " + shorten(Line(failure.Name), longestName) + "\n")
		if i < shortMessages || !s.isBounded() {
			text.WriteString(s.quoteMessage(failure.Message))
		}
	}
	if check.Log != "" && !check.IsExplainedBy(listed) {
		text.WriteString(s.tail(check.Log))
	}
	return text.String()
}

// outcomeOf says how a check and its tests ended, and how it ends without the change.
func outcomeOf(check run.CheckResult) string {
	text := string(check.Status)
	switch {
	case check.Proof != "" && check.Reason == "":
		text += ": " + check.Proof.Describe()
	case check.Reason != "":
		text += ": " + check.Reason
	case check.Status == run.CheckPassed:
		text += " in " + elapsed(time.Duration(check.DurationMS)*time.Millisecond)
	default:
		text += fmt.Sprintf(" with exit code %d", check.ExitCode)
	}
	if check.Counts != nil && *check.Counts != (run.Counts{}) {
		text += "; " + check.Counts.String()
	}
	if check.Shards > 0 {
		text += "; " + phrase.Count(check.Shards, "shard")
	}
	switch {
	case check.IsNoWorse():
		return text + " (the same tests fail without the change)"
	case check.OnBaseline == "" || check.OnBaseline == run.CheckSkipped:
		return text
	case check.OnBaseline.Fails() && check.Counts != nil && !check.AsBefore: // there it fails in another way
		return text
	case check.OnBaseline.Fails():
		return text + " (it fails without the change too)"
	}
	return text + " (it passes without the change)"
}

// endOf returns the last lines of a log, made safe.
func (s Summary) endOf(log string) string {
	lines, err := s.Tail(s.Run, log, tailLines)
	if err != nil {
		lines = []string{"(the log cannot be read: " + err.Error() + ")"}
	}
	return Output(strings.Join(lines, ""))
}

// tail quotes the end of a log.
func (s Summary) tail(log string) string { return s.quoteLines(s.endOf(log)) }

func (s Summary) merge() string {
	merge := s.lastMerge()
	if merge == nil || len(merge.Checks) == 0 {
		return ""
	}
	return "  " + merge.Mix.Describe() + ":\n" + s.Merged()
}

// lastMerge returns the evidence for the tree that an apply has checked last, or nil.
func (s Summary) lastMerge() *run.Merge { return cmp.Or(s.Run.RefusedMerge, s.Run.Merge) }

// Merged returns how the checks end on the merged tree, and the tests that fail there.
func (s Summary) Merged() string {
	merge := s.lastMerge()
	failing := slices.DeleteFunc(slices.Clone(merge.TestDiff), func(test run.TestChange) bool {
		return test.Effect() != run.Broken && test.Effect() != run.StillFailing
	})
	return s.checks(merge.Checks, failing) + s.testRows(labelled(failing, true), len(failing))
}

const reportLines = 60 // of a log, in a report for others

func (s Summary) logText(log string) string {
	lines, _ := s.Tail(s.Run, log, reportLines) // a report is worth having without it
	return Output(strings.Join(lines, ""))
}

// causeText returns what the listed tests do not say of why a check fails: its runner's errors, or the end of its log.
func (s Summary) causeText(check run.CheckResult, listed []run.TestChange) string {
	var text strings.Builder
	for _, failure := range check.Errors {
		fmt.Fprintf(&text, "error in %s\n%s\n", Line(failure.Name), strings.TrimRight(Output(failure.Message), "\n"))
	}
	if check.Log != "" && !check.IsExplainedBy(listed) {
		text.WriteString(s.logText(check.Log))
	}
	return text.String()
}
