package main

import (
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"aether/internal/ui"
	"aether/orchestrator"
)

func diffCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "diff",
		Usage:     "print a run's change; into a pipe or a file, as a patch that `git apply` takes",
		UsageText: "aether diff [flags] [RUN]",
		Flags:     []cli.Flag{toggle("stat", "list the files, with line counts"), toggle("no-pager", "do not use a pager")},
		Action: s.onRun(func(c *cli.Context, run *orchestrator.Run) error {
			if err := orchestrator.HasChange(run); err != nil {
				return err
			}
			toPerson := ui.IsTerminal(os.Stdout)
			write := func(to io.Writer) error {
				if c.Bool("stat") {
					_, err := fmt.Fprint(to, s.summary(run, true).Files())
					return err
				}
				return s.writeDiff(c, to, run, nil, toPerson, ui.StyleFor(os.Stdout))
			}
			if toPerson && !c.Bool("no-pager") {
				return ui.Page(os.Stdout, write)
			}
			return write(os.Stdout)
		}),
	}
}

// writeDiff writes a run's change, or that to some paths.
func (s *session) writeDiff(c *cli.Context, to io.Writer, run *orchestrator.Run, paths []string, toPerson bool, style ui.Style) error {
	patch, pipe := io.Pipe()
	defer patch.Close()
	go func() { pipe.CloseWithError(s.Diff(c.Context, run, toPerson, paths, pipe)) }()
	if toPerson {
		return ui.Diff(to, style, patch)
	}
	_, err := io.Copy(to, patch)
	return err
}
