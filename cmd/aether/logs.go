package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"aether/internal/ui"
	"aether/orchestrator"
)

func logsCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "logs",
		Usage:     "print what a run's agent and checks printed",
		UsageText: "aether logs [flags] [RUN]",
		Flags:     []cli.Flag{toggle("follow", "go on until the run has ended", "f")},
		Action: s.onRun(func(c *cli.Context, run *orchestrator.Run) error {
			return s.Logs(c.Context, run, c.Bool("follow"), ui.Logs{To: os.Stdout, Style: ui.StyleFor(os.Stdout)})
		}),
	}
}
