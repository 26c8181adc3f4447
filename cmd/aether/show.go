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
		Flags:     []cli.Flag{jsonFlag()},
		Action: s.onRun(func(_ *cli.Context, run *orchestrator.Run) error {
			if s.json {
				return s.printJSON(run)
			}
			return s.summary(run, true).Write(os.Stdout)
		}),
	}
}
