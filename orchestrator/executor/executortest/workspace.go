package executortest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"aether/internal/shell"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
)

// killedCode is what a shell gives for a command that was killed.
const killedCode = 137

var errTimeout = errors.New("timed out")

// workspace implements executor.Workspace.
type workspace struct {
	runner *runner
	source executor.Source
	slot   *semaphore.Weighted
	disk   *disk
}

func (w *workspace) Run(ctx context.Context, step executor.Step, streams executor.IO) (executor.Result, error) {
	check := run.IndexOfCheck(w.source.Checks, step.Check)
	switch {
	case ctx.Err() != nil:
		return executor.Result{}, context.Cause(ctx)
	case step.Agent != nil:
		return executor.Result{}, errors.New("the fake has no coding agents")
	case step.Check != "" && (check < 0 || w.source.Access != executor.Throwaway):
		return executor.Result{}, fmt.Errorf("the workspace was not made for the check %s", step.Check)
	}
	w.runner.fake.note(Call{Source: w.source, Step: step})
	process := w.newProcess(step, streams)
	if streams.OnStart != nil {
		streams.OnStart()
	}
	running := ctx
	if step.Timeout > 0 {
		var stop context.CancelFunc
		running, stop = context.WithTimeoutCause(ctx, step.Timeout, errTimeout)
		defer stop()
	}

	var result executor.Result
	process.Step, process.Result = step, &result
	started := time.Now()
	for _, args := range append(slices.Clone(step.Before), step.Args) {
		if result.ExitCode = w.execute(running, process, args); result.ExitCode != 0 {
			break
		}
	}
	result.Duration = max(time.Since(started), time.Nanosecond)
	for _, path := range step.Watch {
		if _, exists := process.disk.files[path]; exists && !process.opened[path] {
			result.Unopened = append(result.Unopened, path)
		}
	}
	if step.Check != "" {
		result.Rewritten = process.disk.rewritten(w.disk.files, w.source.Checks[check].Writes)
	}

	result.RanNoTest = result.Report != nil && result.Report.RanNoTest(result.ExitCode)

	cause := context.Cause(running)
	if halt, ok := errors.AsType[executor.Halt](cause); ok {
		result.Stopped = string(halt)
		return result, nil
	}
	if errors.Is(cause, errTimeout) {
		result.Stopped = fmt.Sprintf("ran for longer than %s", step.Timeout)
		result.TimedOut = true
		return result, nil
	}
	return result, cause
}

func (w *workspace) newProcess(step executor.Step, streams executor.IO) Process {
	process := Process{
		Env:    map[string]string{},
		Stdin:  cmp.Or[io.Reader](streams.Stdin, strings.NewReader("")),
		Stdout: cmp.Or(streams.Stdout, io.Discard),
		Stderr: cmp.Or(streams.Stderr, streams.Stdout, io.Discard),
		dir:    step.Dir,
		opened: map[string]bool{},
		disk:   w.disk,
	}
	if w.source.Access == executor.Throwaway {
		process.disk = &disk{files: maps.Clone(w.disk.files)}
	}
	variables := slices.Concat(w.runner.env.Env, step.Env)
	if !step.NoSecrets {
		variables = append(variables, w.runner.env.SecretEnv...)
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		process.Env[name] = value
	}
	return process
}

// execute runs one command, and returns its exit code.
func (w *workspace) execute(ctx context.Context, process Process, args []string) int {
	command := w.runner.fake.Commands[args[0]]
	if command == nil {
		fmt.Fprintf(process.Stderr, "%s: command not found\n", args[0])
		return shell.NotFoundCode
	}
	process.Args = args[1:]
	err := command(ctx, &process)
	exit, isExit := errors.AsType[Exit](err)
	switch {
	case ctx.Err() != nil:
		return killedCode
	case isExit:
		return int(exit)
	case err != nil:
		fmt.Fprintf(process.Stderr, "%s: %v\n", args[0], err)
		return 1
	}
	return 0
}

func (w *workspace) Capture(ctx context.Context, capture executor.Capture) (executor.Change, error) {
	if w.source.Access != executor.Writable {
		return executor.Change{}, executor.ErrNoWork
	}
	return w.disk.capture(ctx, w.runner.fake.Trees, capture)
}

func (w *workspace) Close() error {
	w.slot.Release(1)
	return nil
}
