// Aether runs a coding agent and its checks in containers with no network, gates the change,
// and applies it under guard.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"aether/orchestrator/run"

	"github.com/urfave/cli/v2"

	"aether/internal/backend"
	"aether/internal/problem"
	"aether/internal/ui"
)

// The exit codes of the contract, besides 0.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitRejected    = 3
	exitAgentFailed = 4
	exitRefused     = 5
	exitError       = 125
	exitInterrupted = 130
)

var (
	exitForStatus = map[run.Status]int{
		run.Failed:       exitFailed,
		run.NoWorse:      exitFailed,
		run.Unverified:   exitFailed,
		run.TestsChanged: exitFailed,
		run.Rejected:     exitRejected,
		run.AgentFailed:  exitAgentFailed,
		run.Errored:      exitError,
		run.Interrupted:  exitInterrupted,
	}
	exitForClass = map[problem.Class]int{
		problem.Internal: exitError,
		problem.Usage:    exitUsage,
		problem.Refused:  exitRefused,
	}
)

// signalEcho is how long further signals count as the first. Timeout, for one, signals a process and then its group.
const signalEcho = 500 * time.Millisecond

func main() {
	tuneForShortCommand()
	syscall.Umask(syscall.Umask(0o077) &^ 0o700) // aether must be able to use what it makes

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	// A later Ctrl-C kills, and the next command cleans up.
	context.AfterFunc(ctx, func() { time.AfterFunc(signalEcho, stop) })
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		// A closing terminal sends two, one by way of the shell, and the second must not kill.
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed pipe is then an error, and cleaning up goes on
	os.Exit(execute(ctx, os.Args[1:]))
}

func execute(ctx context.Context, args []string) int {
	if len(args) == 1 && args[0] == backend.JanitorCommand {
		_ = backend.Janitor(ctx) // nobody is left to tell, and the next command tries again
		return 0
	}
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	s := &session{progress: ui.NewProgress(os.Stderr), interrupt: interrupt}
	s.onEvent = s.progress.Show
	app := newApp(s, args)
	if len(args) > 0 && args[0] == completeCommand {
		s.complete(ctx, app, args[1:])
		return 0
	}
	ordered, err := s.readArguments(app, args)
	if err == nil {
		err = app.RunContext(ctx, append([]string{app.Name}, ordered...))
	}
	switch {
	case err == nil, readerLeft(err):
		return s.exitCode
	case errors.Is(err, context.Canceled):
		if failure := problem.BesidesCancellation(err); failure != nil {
			s.report(fmt.Errorf("interrupted, and then: %w", failure))
		} else {
			s.report(errors.New("interrupted"))
		}
		return exitInterrupted
	}
	s.report(err)
	return exitForClass[problem.ClassOf(err)]
}

// readerLeft reports whether whatever reads aether's output has gone: a pipe's reader, or a terminal.
// Any other failed write is a failure.
func readerLeft(err error) bool {
	write, ok := errors.AsType[*fs.PathError](err)
	if !ok || write.Path != os.Stdout.Name() {
		return false
	}
	info, statErr := os.Stdout.Stat()
	isTerminal := statErr == nil && info.Mode()&fs.ModeCharDevice != 0
	return errors.Is(write, syscall.EPIPE) || isTerminal && errors.Is(write, syscall.EIO)
}

func (s *session) report(err error) {
	style, hint := ui.StyleFor(os.Stderr), problem.HintOf(err)
	if hint == "" && errors.Is(err, syscall.ENOSPC) {
		hint = "free some disk space, then try again"
	}
	// Further lines are indented, so that nothing quoted in them can pass for a message of its own.
	fmt.Fprintln(os.Stderr, style.Paint(ui.Red, "aether:"), strings.ReplaceAll(ui.Safe(err.Error()), "\n", "\n  "))
	if hint != "" {
		fmt.Fprintln(os.Stderr, style.Paint(ui.Cyan, "hint:"), ui.Line(hint))
	}
	if s.json && !s.printed {
		_ = s.printJSON(map[string]string{"error": err.Error(), "hint": hint})
	}
}

// newApp returns the commands. If the arguments start with one, it sets up that alone, which saves a millisecond.
func newApp(s *session, args []string) *cli.App {
	app := &cli.App{
		Name:      "aether",
		HelpName:  "aether",
		Usage:     "let a coding agent change your repository without trusting it, or its tests",
		UsageText: "aether [-C DIR] COMMAND [flags] [RUN]",
		Description: "The agent and the checks run in containers with no network. Only a change that is in scope and\n" +
			"passes its checks reaches your files, and it can be undone. Start with: aether run \"PROMPT\"\n\n" +
			"RUN is an id or the start of one. Without it, a command takes the newest run in this worktree.",
		Flags: []cli.Flag{&cli.StringFlag{Name: "C", Usage: "act as if started in `DIR`"}},
		Commands: []*cli.Command{
			runCommand(s),
			continueCommand(s),
			editCommand(s),
			rebaseCommand(s),
			attachCommand(s),
			planCommand(s),
			verifyCommand(s),
			execCommand(s),
			lsCommand(s),
			showCommand(s),
			diffCommand(s),
			logsCommand(s),
			usageCommand(s),
			applyCommand(s),
			undoCommand(s),
			stopCommand(s),
			rmCommand(s),
			initCommand(s),
			trustCommand(s),
			doctorCommand(s),
			gcCommand(s),
			imageCommand(s),
			seccompCommand(s),
			receiptCommand(s),
			keyCommand(s),
			encryptionCommand(s),
			skillCommand(s),
			serveCommand(s),
			mcpCommand(s),
			telegramCommand(s),
			versionCommand(s),
		},
		HideVersion:               true,
		HideHelpCommand:           true,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
	}
	if len(args) > 0 {
		if named := app.Command(args[0]); named != nil {
			app.Commands = []*cli.Command{named}
		}
	}
	adopt(app.Commands)
	app.Setup() // it names each command after the program
	nameSubcommands(app.Commands)
	return app
}

func adopt(commands []*cli.Command) {
	for _, command := range commands {
		command.HideHelpCommand = true // "h" is the start of some run's id
		command.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return usage(command, "%v", err) }
		adopt(command.Subcommands)
	}
}

// nameSubcommands does at once what urfave/cli does only for a command that runs.
func nameSubcommands(commands []*cli.Command) {
	for _, command := range commands {
		for _, subcommand := range command.Subcommands {
			subcommand.HelpName = command.HelpName + " " + subcommand.Name
		}
	}
}

func usage(command *cli.Command, format string, args ...any) error {
	return problem.New(problem.Usage, format, args...).Hint("see `%s --help`", command.HelpName)
}
