package executortest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"aether/internal/pattern"
	"aether/internal/shell"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
)

func testExitCodes(f *fixture) {
	w := f.throwaway()
	w.exits(Script("true"), 0)
	w.exits(Script("false"), 1)
	w.exits(Script("grep -q one missing.txt"), 2)
	w.exits(Script("no-such-program"), shell.NotFoundCode)
	result, _ := w.run(Script("false"))
	f.equal("it has a duration", result.Duration > 0, true)
}

func testStreams(f *fixture) {
	w := f.throwaway()
	var stdout, stderr strings.Builder
	var starts atomic.Int32
	_, err := w.workspace.Run(f.t.Context(), Script("cat", "cat missing.txt"), executor.IO{
		Stdin:   strings.NewReader("typed\n"),
		Stdout:  &stdout,
		Stderr:  &stderr,
		OnStart: func() { starts.Add(1) },
	})
	f.must(err)
	const complaint = "cat: missing.txt: No such file or directory\n"
	f.equal("stdout", stdout.String(), "typed\n")
	f.equal("stderr", stderr.String(), complaint)
	f.equal("calls of OnStart", starts.Load(), int32(1))

	_, joined := w.run(Script("cat a.txt", "cat missing.txt"))
	f.equal("stdout, with no stderr of its own", joined, "one\n"+complaint)
	w.prints(Script("cat"), "")
	result, err := w.workspace.Run(f.t.Context(), Script("cat a.txt"), executor.IO{})
	f.must(err)
	f.equal("it succeeds with no streams", result.Succeeded(), true)
}

func testBefore(f *fixture) {
	w := f.throwaway()
	w.prints(Script("cp a.txt new.txt", "echo between", "cat new.txt"), "between\none\n")
	result, output := w.run(Script("false", "echo never"))
	f.equal("the exit code after a failure in Before", result.ExitCode, 1)
	f.equal("the command ran after a failure in Before", strings.Contains(output, "never"), false)
}

func testEnv(f *fixture) {
	f.t.Setenv("OF_THE_HOST", "private")
	f.open(executor.Environment{Env: []string{"SHARED=all", "BOTH=all"}, SecretEnv: []string{"TOKEN=secret"}})
	w := f.throwaway()
	step := Script("printenv SHARED", "printenv BOTH", "printenv OWN", "printenv TOKEN")
	step.Env = []string{"BOTH=step", "OWN=a=b"}
	w.prints(step, "all\nstep\na=b\nsecret\n")

	step.NoSecrets = true
	_, output := w.run(step)
	f.equal("the variables with NoSecrets", output, "all\nstep\na=b\n")
	w.exits(Script("printenv OWN"), 1)
	w.exits(Script("printenv OF_THE_HOST"), 1)
}

func testDir(f *fixture) {
	step := Script("cat c.txt", "cat ../a.txt")
	step.Dir = "sub"
	f.throwaway().prints(step, "three\none\n")
}

func testTimeout(f *fixture) {
	w := f.throwaway()
	step := Script("sleep 60")
	step.Timeout = 50 * time.Millisecond
	result, _ := w.run(step)
	f.equal("TimedOut", result.TimedOut, true)
	f.equal("Stopped", result.Stopped, "ran for longer than 50ms")

	step = Script("true")
	step.Timeout = time.Minute
	w.prints(step, "")
}

// endWith runs a long step, and ends its context with a cause once it has started.
func endWith(f *fixture, cause error) (executor.Result, error) {
	ctx, cancel := context.WithCancelCause(f.t.Context())
	defer cancel(nil)
	result, err := f.throwaway().workspace.Run(ctx, Script("sleep 60"), executor.IO{OnStart: func() { cancel(cause) }})
	f.equal("it ended early", result.Duration < time.Minute, true)
	return result, err
}

func testHalt(f *fixture) {
	result, err := endWith(f, executor.Halt("was silent"))
	f.must(err)
	f.equal("Stopped", result.Stopped, "was silent")
	f.equal("TimedOut", result.TimedOut, false)
}

func testCancellation(f *fixture) {
	cause := errors.New("the user has gone")
	result, err := endWith(f, cause)
	f.isError("Run", err, cause)
	f.equal("Stopped", result.Stopped, "")
}

func testStepsAtOnce(f *fixture) {
	w := f.throwaway()
	input, typing := io.Pipe()
	printed, output := io.Pipe()
	defer typing.Close()
	defer printed.Close()
	ended := make(chan error, 1)
	go func() {
		step := Script("cp b.txt a.txt", "cat a.txt", "cat")
		_, err := w.workspace.Run(f.t.Context(), step, executor.IO{Stdin: input, Stdout: output})
		ended <- errors.Join(err, output.Close())
	}()
	line, err := bufio.NewReader(printed).ReadString('\n')
	f.must(err)
	f.equal("the first step's file", line, "two\n")

	w.prints(Script("cat a.txt"), "one\n") // while the first waits for its input
	f.must(typing.Close())
	f.must(<-ended)
}

func testRewritten(f *fixture) {
	allowed := Check("allowed", "cp a.txt b.txt", "cp a.txt sub/c.txt")
	allowed.Writes = pattern.Set{"sub"}
	checks := []run.Check{
		Check("adds", "cp a.txt new.txt"),
		Check("same", "cp a.txt new.txt", "cp new.txt a.txt"),
		Check("changes", "cp a.txt sub/c.txt"),
		Check("removes", "rm a.txt"),
		allowed,
	}
	want := map[string][]string{"changes": {"sub/c.txt"}, "removes": {"a.txt"}, "allowed": {"b.txt"}}
	w := f.checkout(executor.Source{Access: executor.Throwaway, Checks: checks})
	for _, check := range checks {
		result, _ := w.run(executor.CheckStep(check))
		f.equal("the exit code of "+check.Name, result.ExitCode, 0)
		f.equal("rewritten by "+check.Name, result.Rewritten, want[check.Name])
	}
}

func testUnopened(f *fixture) {
	inFolder := Check("in-folder", "cat c.txt")
	inFolder.Dir = "sub"
	checks := []run.Check{
		Check("none", "true"),
		Check("reads", "cat a.txt", "grep -q two b.txt"),
		Check("replaces", "tee a.txt", "rm sub/c.txt"),
		inFolder,
	}
	want := map[string][]string{
		"none":      {"a.txt", "b.txt", "sub/c.txt"},
		"reads":     {"sub/c.txt"},
		"replaces":  {"b.txt"},
		"in-folder": {"a.txt", "b.txt"},
	}
	w := f.checkout(executor.Source{Access: executor.Throwaway, Checks: checks})

	// This one is watching while the others run, and must not see what they open.
	input, typing := io.Pipe()
	defer typing.Close()
	started, ended := make(chan struct{}), make(chan executor.Result, 1)
	go func() {
		step := Script("cat")
		step.Watch = want["none"]
		result, _ := w.workspace.Run(f.t.Context(), step, executor.IO{Stdin: input, OnStart: func() { close(started) }})
		ended <- result
	}()
	select {
	case <-started:
	case <-ended:
		f.t.Fatal("the step did not start")
	}

	for _, check := range checks {
		step := executor.CheckStep(check)
		step.Watch = []string{"a.txt", "b.txt", "missing.txt", "sub/c.txt"}
		result, _ := w.run(step)
		f.equal("the exit code of "+check.Name, result.ExitCode, 0)
		f.equal("unopened by "+check.Name, result.Unopened, want[check.Name])
	}
	f.must(typing.Close())
	f.equal("unopened beside the others", (<-ended).Unopened, want["none"])
}

func testUnknownCheck(f *fixture) {
	check := Check("test", "true")
	writable := f.checkout(executor.Source{Access: executor.Writable, Checks: []run.Check{check}})
	for _, w := range []session{f.throwaway(), writable} {
		_, err := w.workspace.Run(f.t.Context(), executor.CheckStep(check), executor.IO{})
		f.equal("the error", fmt.Sprint(err), "the workspace was not made for the check test")
	}
}
