package main

import (
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"aether/internal/problem"
	"aether/internal/ui"
)

func runCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "let a command change a copy of the repository, then gate and check the change",
		UsageText: "aether run [flags] -- COMMAND [ARG...]",
		Flags: slices.Concat(sandboxFlags(), judgeFlags(), []cli.Flag{
			single(sandboxCategory, "timeout", "stop the command after `TIME` (default: 2h)"), applyFlag(), jsonFlag(),
		}),
		Before: func(c *cli.Context) error {
			if c.Args().Present() || len(s.command) == 0 {
				return problem.New(problem.Usage, "run needs a command, after --").Hint("for example: aether run -- gofmt -w .")
			}
			return nil
		},
		Action: s.action(0, func(c *cli.Context) error {
			var stdin io.Reader
			if !ui.IsTerminal(os.Stdin) {
				stdin = os.Stdin
			}
			run, err := s.Run(c.Context, s.request(c), s.command, stdin)
			return s.conclude(c, run, err)
		}),
	}
}
