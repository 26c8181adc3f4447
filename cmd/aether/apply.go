package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"aether/internal/phrase"
	"aether/internal/problem"
	"aether/internal/shell"
	"aether/internal/ui"
	"aether/orchestrator"
	"aether/orchestrator/run"
)

func applyCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "apply",
		Usage:     "write a verified run's change to your files",
		UsageText: "aether apply [flags] [RUN] [-- PATH...]",
		Description: "If you have edited the tree since the run, the change is merged, gated and checked again first. " +
			"So is a part, and so is a commit whose tree the checks have not seen.",
		Flags: []cli.Flag{
			toggle("commit", "also commit just this change; what you have staged stays staged"),
			single("", "branch", "commit it to the new branch `NAME` on HEAD, and touch no file"),
			single("", "message", "the commit's `MESSAGE` (default: the agent's own)", "m"),
			toggle("patch", "pick the hunks to apply, at a terminal", "p"),
			toggle(run.FlagUnverified, "apply a change that no check has shown to work"),
			toggle(run.FlagAcceptFailures, "apply one whose checks fail only as they did before"),
			toggle(run.FlagAcceptTests, "apply one that passes only with its own edits to the tests"),
			toggle("here", "apply it in this worktree and on this branch, though it began elsewhere"),
			expectFlag(),
			jsonFlag(),
		},
		Action: s.onRun(s.apply),
	}
}

func (s *session) apply(c *cli.Context, before *run.Run) error {
	d := decision(run.Apply, c.String("expect"))
	d.Overrides = run.Overrides{
		AcceptFailures: c.Bool(run.FlagAcceptFailures),
		Unverified:     c.Bool(run.FlagUnverified),
		AcceptTests:    c.Bool(run.FlagAcceptTests),
		Here:           c.Bool("here"),
		FewerChecks:    true,
		Objection:      true,
	}
	if err := s.readDelivery(c, before, &d); err != nil {
		return err
	}
	if c.Bool("patch") && len(d.Delivery.Hunks) == 0 {
		return s.say(before, "no hunk was taken, so nothing was written")
	}
	if before.WaitsOnTestEdits() && !d.Delivery.IsPart() && !d.Overrides.AcceptTests && canAsk() {
		if err := s.askAboutTests(c, before, &d); err != nil {
			return err
		}
	}
	r, err := s.o.Decisions.Decide(c.Context, before, d)
	if err != nil {
		s.showFailedMerge(r)
		return err
	}
	if !r.HasLanded() {
		return s.say(r, "run %s changes nothing, so there is nothing to apply", r.ID)
	}
	return s.say(r, "%s", describeLanding(r))
}

// describeLanding says what a run's last apply has done, and what can follow.
func describeLanding(r *run.Run) string {
	last := r.LastLanding()
	what := r.ID
	if !last.Part.IsZero() {
		what = "a part of " + r.ID
	}
	done := "applied " + what
	switch branch := ui.Line(last.Branch); {
	case last.BranchOnly:
		done = fmt.Sprintf("committed %s as %.12s on the new branch %s", what, last.Commit, branch)
	case last.Commit != "":
		done += fmt.Sprintf(", and committed it as %.12s on %s", last.Commit, cmp.Or(branch, "the detached HEAD"))
	}
	done += fmt.Sprintf(": %s; take it out again with `aether undo %s`", phrase.Count(last.Files, "file"), r.ID)
	if last.Subject != "" {
		done += "\n  " + ui.Line(last.Subject)
	}
	if packages := r.Packages; r.Status == run.Applied && !last.BranchOnly && packages.AreNewToUser() {
		done += fmt.Sprintf("\nthe change adds %s; install your project's packages again before you run it",
			phrase.Count(packages.Count, "package"))
	}
	if last.BranchOnly {
		branch := ui.Line(shell.Quote([]string{last.Branch}))
		done += fmt.Sprintf("\nto add another run to it, run `git switch %s`, then `aether apply RUN --commit`", branch)
	}
	if r.Status != run.Applied && !last.BranchOnly {
		next := "`aether show %s` says what you can do"
		if r.Verdict == run.Verified {
			next = "`aether apply %s` lands it"
		}
		done += fmt.Sprintf("\nthe rest is still to decide: "+next, r.ID)
	}
	return done
}

// readDelivery puts into the decision how much to apply and where to. With -p, it asks about each hunk.
func (s *session) readDelivery(c *cli.Context, r *run.Run, d *orchestrator.Decision) error {
	d.Delivery = run.Delivery{
		Paths:   s.command,
		Commit:  c.Bool("commit"),
		Branch:  c.String("branch"),
		Message: c.String("message"),
	}
	if s.hasDashes() && len(s.command) == 0 { // a script's empty list must not mean all of the change
		return usage(c.Command, "no path follows --")
	}
	if err := d.Delivery.Check(); err != nil || !c.Bool("patch") {
		return err
	}
	if !canAsk() {
		return problem.New(problem.Usage, "-p asks about each hunk, and needs a terminal").
			Hint("take whole files with `aether apply %s -- PATH...`", r.ID)
	}
	shown, err := s.o.Runs.Details(c.Context, r.ID)
	if err != nil {
		return err
	}
	if err := shown.CanApplyPart(); err != nil { // before the user reads it all in vain
		return fmt.Errorf("apply %s: %w", r.ID, err)
	}
	hunks, err := s.o.Runs.Hunks(c.Context, shown.Run, d.Dir, s.command)
	if err != nil {
		return err
	}
	d.Fingerprint = cmp.Or(d.Fingerprint, shown.Fingerprint)
	picker := hunkPicker{in: bufio.NewReader(os.Stdin), out: os.Stderr, style: ui.StyleFor(os.Stderr)}
	d.Delivery.Hunks, err = picker.pick(c.Context, hunks)
	return err
}

// askAboutTests shows a run's edits to the tests, and puts the user's answer into the decision.
func (s *session) askAboutTests(c *cli.Context, r *run.Run, d *orchestrator.Decision) error {
	shown, err := s.o.Runs.Details(c.Context, r.ID)
	if err != nil {
		return err
	}
	summary := s.summary(r, false)
	summary.Style = ui.StyleFor(os.Stderr)
	if err := s.writeDiff(c, os.Stderr, r, r.Tests.Files, true, summary.Style); err != nil {
		return err
	}
	if lapsed := summary.OldTests(r.Tests); lapsed != "" {
		fmt.Fprint(os.Stderr, "\n"+lapsed)
	}
	d.Fingerprint = cmp.Or(d.Fingerprint, shown.Fingerprint)
	d.Overrides.AcceptTests = confirm(c.Context, "\nThe change passes only with these edits to the tests. Apply it?")
	return nil
}

// showFailedMerge prints the checks of the merged tree, if a refused apply has run any. It accepts nil.
func (s *session) showFailedMerge(r *run.Run) {
	if r == nil || r.Merge == nil || r.HasLanded() && r.Merge.Verdict != run.Failed {
		return
	}
	summary := s.summary(r, false)
	summary.Style = ui.StyleFor(os.Stderr)
	fmt.Fprintln(os.Stderr, "\n"+summary.Merged()+summary.Tests(r.Merge.Tests))
}

// decision is one by the user of this command line. A fingerprint of "" takes the run as it is.
func decision(action run.Action, fingerprint string) orchestrator.Decision {
	return orchestrator.Decision{
		Action:      action,
		Fingerprint: fingerprint,
		Front:       orchestrator.CommandLine,
		By:          fmt.Sprint("uid ", os.Getuid()),
		Dir:         ".",
	}
}
