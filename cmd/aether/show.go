package main

import (
	"cmp"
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
			dossier, err := s.Dossier(c.Context, run.ID)
			summary := s.summary(dossier.Run, true)
			summary.Fingerprint, summary.Decisions = dossier.Fingerprint, dossier.Decisions
			switch err := cmp.Or(err, s.writeJUnit(c, run)); {
			case err != nil:
				return err
			case s.json && c.Bool("markdown"):
				return usage(c.Command, "give only one of --json and --markdown")
			case s.json:
				return s.printJSON(dossier)
			case c.Bool("markdown"):
				return summary.Markdown(os.Stdout)
			}
			return summary.Write(os.Stdout)
		}),
	}
}
