package main

import (
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"aether/internal/problem"
	"aether/internal/ui"
	"aether/orchestrator"
)

func execCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:      "exec",
		Usage:     "run a command or a shell in a throwaway sandbox",
		UsageText: "aether exec [flags] [-- COMMAND [ARG...]]",
		Flags: slices.Concat(sandboxFlags(), []cli.Flag{
			single(sandboxCategory, "timeout", "stop the command after `TIME`"),
			single("", "run", "use the tree that `RUN` left, and its settings"),
		}),
		Before: func(c *cli.Context) error {
			if c.Args().Present() {
				return problem.New(problem.Usage, "exec takes its command after --").Hint("for example: aether exec -- go test ./...")
			}
			return nil
		},
		Action: s.action(0, func(c *cli.Context) (err error) {
			var on *orchestrator.Run
			if c.IsSet("run") {
				if on, err = s.find(c, c.String("run"), true); err != nil {
					return err
				}
			}
			s.progress.Quiet = true
			command := orchestrator.Command{Args: s.command, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
			if sameFile(os.Stdout, os.Stderr) {
				command.Stderr = nil // one pipe keeps their order
			}
			restore := func() {}
			if ownsKeyboard() && ui.IsTerminal(os.Stdout) && ui.IsTerminal(os.Stderr) {
				restore = lendTerminal(&command)
			} else if ui.IsTerminal(os.Stdin) && (!ownsKeyboard() || isPipe(os.Stdout)) {
				// Input is read ahead for the command, which would take a pager's keys or stop a background job.
				command.Stdin = nil
			}
			exit, err := s.Exec(c.Context, s.request(c), on, command)
			restore()
			if s.exitCode = exit.Code; exit.Stopped != "" {
				s.progress.Note("the command was stopped: it " + exit.Stopped)
			}
			return err
		}),
	}
}

// ownsKeyboard reports whether standard input is a terminal that aether is not in the background of.
func ownsKeyboard() bool {
	foreground, err := unix.IoctlGetUint32(int(os.Stdin.Fd()), unix.TIOCGPGRP)
	return ui.IsTerminal(os.Stdin) && (err != nil || int(foreground) == unix.Getpgrp())
}

func sameFile(a, b *os.File) bool {
	first, firstErr := a.Stat()
	second, secondErr := b.Stat()
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().Type() == fs.ModeNamedPipe
}

// lendTerminal gives the command a terminal that follows the user's. The user's is raw from the command's start until restore.
func lendTerminal(command *orchestrator.Command) (restore func()) {
	size := func() orchestrator.TerminalSize {
		cols, rows, _ := term.GetSize(int(os.Stdout.Fd())) // 0 by 0 is how a terminal says that it does not know
		return orchestrator.TerminalSize{Rows: uint16(rows), Cols: uint16(cols)}
	}
	changes, resized := make(chan os.Signal, 1), make(chan orchestrator.TerminalSize)
	signal.Notify(changes, syscall.SIGWINCH)
	go func() {
		for range changes {
			resized <- size()
		}
	}()
	var saved *term.State
	command.Terminal = &orchestrator.Terminal{Size: size(), Resized: resized}
	command.Env = []string{"TERM=" + os.Getenv("TERM")}
	command.OnStart = func() { saved, _ = term.MakeRaw(int(os.Stdin.Fd())) }
	return func() {
		if saved != nil {
			_ = term.Restore(int(os.Stdin.Fd()), saved)
		}
	}
}
