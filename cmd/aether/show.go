package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"aether/orchestrator"
)

func showCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "show",
		Usage:     "show a run: its files, violations and checks",
		UsageText: "aether show [flags] [RUN]",
		Flags:     []cli.Flag{toggle("markdown", "print it for a pull request or a job's summary"), junitFlag(), jsonFlag()},
		Action: s.onRun(func(c *cli.Context, run *orchestrator.Run) error {
			switch err := s.writeJUnit(c, run); {
			case err != nil:
				return err
			case s.json && c.Bool("markdown"):
				return usage(c.Command, "give only one of --json and --markdown")
			case s.json:
				return s.printJSON(run)
			case c.Bool("markdown"):
				return s.summary(run, true).Markdown(os.Stdout)
			}
			return s.summary(run, true).Write(os.Stdout)
		}),
	}
}
