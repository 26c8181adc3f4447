package main

import (
	"fmt"
	"math"

	"github.com/urfave/cli/v2"

	"aether/internal/problem"
	"aether/internal/store"
	"aether/orchestrator"
)

func rmCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:        "rm",
		Usage:       "forget runs and their logs",
		UsageText:   "aether rm [RUN...]",
		Description: "What a run has applied stays in your files, and can no longer be undone.",
		Action: s.action(math.MaxInt, func(c *cli.Context) error {
			runs := make([]*orchestrator.Run, max(c.NArg(), 1))
			for i := range runs {
				var err error
				if runs[i], err = s.find(c, c.Args().Get(i), c.Args().Present()); err != nil {
					return err
				}
			}
			if !c.Args().Present() && runs[0].Status == store.Applied {
				return problem.New(problem.Usage, "the newest run is applied, and could then no longer be undone").Hint("if you mean it, name it: aether rm %s", runs[0].ID)
			}
			for _, run := range runs {
				if err := s.Remove(c.Context, run); err != nil {
					return err
				}
				fmt.Println("removed", run.ID)
			}
			return nil
		}),
	}
}
