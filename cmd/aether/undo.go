package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"aether/orchestrator/run"

	"aether/internal/phrase"
	"aether/internal/shell"
	"aether/internal/ui"
)

func undoCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "undo",
		Usage:     "take an applied change out of your files again",
		UsageText: "aether undo [flags] [RUN]",
		Description: "Without RUN, the run that was applied last. Its files must still be as it left them. " +
			"Parts come out in turn, and a commit or branch goes with its change.",
		Flags:  []cli.Flag{expectFlag(), jsonFlag()},
		Action: s.action(1, s.undo),
	}
}

func (s *session) undo(c *cli.Context) (err error) {
	var r *run.Run
	if c.Args().Present() {
		r, err = s.find(c, c.Args().First(), true)
	} else {
		r, err = s.o.Runs.LastApplied(c.Context, ".")
	}
	if err != nil {
		return err
	}
	undone := r.LastLanding()
	r, err = s.o.Decisions.Decide(c.Context, r, decision(run.Undo, c.String("expect")))
	if err != nil {
		return err
	}
	return s.say(r, "%s", describeUndo(r, undone))
}

// describeUndo says which of a run's applies has been taken back, and what is left.
func describeUndo(r *run.Run, undone run.Landing) string {
	what := phrase.Count(undone.Files, "file")
	if undone.BranchOnly {
		what = "the branch " + ui.Line(undone.Branch)
	} else if undone.Commit != "" {
		what = fmt.Sprintf("the commit %.12s, with %s", undone.Commit, what)
	}
	if r.HasLanded() {
		return fmt.Sprintf("undid the last apply of %s: %s; `aether undo %[1]s` takes back the one before", r.ID, what)
	}
	if !undone.Part.IsZero() { // a plain apply would land more than that
		return fmt.Sprintf("undid a part of %s: %s", r.ID, what)
	}
	again := []string{"aether", "apply", r.ID}
	for _, flag := range r.NeededOverrides() {
		again = append(again, "--"+flag)
	}
	if undone.BranchOnly {
		again = append(again, "--branch", undone.Branch)
	} else if undone.Commit != "" {
		again = append(again, "--commit")
	}
	return fmt.Sprintf("undid %s: %s; put it back with `%s`", r.ID, what, ui.Line(shell.Quote(again)))
}
