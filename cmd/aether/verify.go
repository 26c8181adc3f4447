package main

import (
	"errors"
	"os"

	"aether/orchestrator/run"

	"github.com/urfave/cli/v2"

	"aether/internal/config"
	"aether/internal/problem"
	"aether/internal/ui"
)

func verifyCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:  "verify",
		Usage: "run the checks on the working tree, or gate and check a change made elsewhere",
		UsageText: "aether verify [flags]                the working tree\n" +
			"aether verify [flags] --staged       what is staged, as a change to HEAD\n" +
			"aether verify [flags] --patch FILE   a patch\n" +
			"aether verify [flags] --rev REV      what REV has changed since its merge base\n" +
			"aether verify [flags] RUN            a run's change again, as a new run; its settings carry over",
		Flags: append(settingFlags(config.ForVerify),
			junitFlag(),
			toggle("staged", "judge what a commit would have now"),
			single("", "patch", "judge the patch in `FILE`, or - for standard input"),
			single("", "rev", "judge the commit or branch `REV`"),
			repeatable(config.JudgeGroup, "drop", "leave paths that match `GLOB` out of the change"),
			repeatable(config.JudgeGroup, "keep",
				"take the ignored files that RUN left, and that match `GLOB`, into the change"),
			applyFlag(),
			jsonFlag(),
		),
		Action: s.action(1, s.verify),
	}
}

func (s *session) verify(c *cli.Context) error {
	if err := checkSubject(c); err != nil {
		return err
	}
	subject := run.Subject{
		Patch:    c.String("patch"),
		Revision: c.String("rev"),
		Drop:     c.StringSlice("drop"),
		Keep:     c.StringSlice("keep"),
	}
	caller := newCaller(c.Context)
	switch {
	case c.Args().Present():
		earlier, err := s.find(c, c.Args().First(), true)
		if errors.Is(err, run.ErrNoSuchRun) {
			return problem.New(problem.Usage, "%w", err).Hint("see `aether ls`; for a branch or a commit, use --rev")
		}
		if err != nil {
			return err
		}
		subject.Run = earlier.ID
	case subject.Patch == "-" && ui.IsTerminal(os.Stdin):
		return usage(c.Command, "--patch - reads standard input, and nothing is piped into it")
	case subject.Patch == "-":
		subject.Patch = "standard input"
		caller.Input = os.Stdin
	case subject.Patch != "":
		patch, err := os.Open(subject.Patch)
		if err != nil {
			return problem.New(problem.Usage, "--patch: %w", err).Hint("make one with `git diff --binary >FILE`")
		}
		defer patch.Close()
		caller.Input = patch
	}
	request := requestOf(c)
	if c.Bool("staged") {
		request.Staged, request.IndexFile = true, os.Getenv("GIT_INDEX_FILE") // as `git commit -a` sets it for its hooks
	}
	r, err := s.o.Work.Verify(c.Context, request, subject, caller)
	return s.conclude(c, r, err)
}

// checkSubject refuses more than one change to verify, and flags that need a change which is not given.
func checkSubject(c *cli.Context) error {
	changes := 0
	for _, isGiven := range []bool{c.Bool("staged"), c.IsSet("patch"), c.IsSet("rev"), c.Args().Present()} {
		if isGiven {
			changes++
		}
	}
	switch {
	case changes > 1:
		return usage(c.Command, "give only one of --staged, --patch, --rev and RUN")
	case c.Bool("staged") && (c.IsSet("scope") || c.Bool("apply")):
		return usage(c.Command, "--scope and --apply are for a change that is not in your files yet")
	case c.IsSet("keep") && !c.Args().Present():
		return usage(c.Command, "--keep takes files that a run has left behind: give RUN")
	case changes == 0 && (c.IsSet("drop") || c.IsSet("scope") || c.Bool("apply")):
		return usage(c.Command, "--drop, --scope and --apply need a change: give --patch, --rev or RUN")
	}
	return nil
}
