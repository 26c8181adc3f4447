// Package standin helps aether-init to stand in for a program in a check's sandbox: it finds the real one, and runs it.
//
// The package is linked into aether-init, so it must not import net or os/user.
package standin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"aether/internal/evidence/testreport/protocol"
)

// The exit codes of a shell for a program that does not start.
const (
	CannotRunCode = 126
	NotFoundCode  = 127
)

// Find returns the path of the real program: the next of that name on PATH. If there is none, it returns "".
func Find(name string) string {
	self, _ := os.Stat("/proc/self/exe")
	folders := filepath.SplitList(os.Getenv("PATH"))
	// One that comes earlier may be a wrapper that has called this one, so those are tried last.
	next := slices.Index(folders, protocol.ProgramsDir) + 1
	for _, folder := range slices.Concat(folders[next:], folders[:next]) {
		path, _ := filepath.Abs(filepath.Join(folder, name))
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !os.SameFile(info, self) {
			return path
		}
	}
	return ""
}

// Command is like exec.Command for the real program of a name, or for a path. The streams are this process's own.
func Command(name string, args ...string) *exec.Cmd {
	path := name
	if filepath.Base(name) == name {
		path = Find(name)
	}
	if path == "" {
		return &exec.Cmd{Args: []string{name}, Err: exec.ErrNotFound}
	}
	// The first argument is the full path, since some programs find their own files by it.
	return &exec.Cmd{Path: path, Args: append([]string{path}, args...), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
}

// Query is Command with no streams, for asking a program something.
func Query(name string, args ...string) *exec.Cmd {
	command := Command(name, args...)
	command.Stdin, command.Stdout, command.Stderr = nil, nil, nil
	return command
}

// Runner is Command for a test runner whose tests this process reports. No runner that those start will report.
func Runner(name string, args ...string) *exec.Cmd {
	command := Command(name, args...)
	command.Env = append(os.Environ(), protocol.InRunnerVariable+"=1")
	return command
}

// Exec makes this process become the command, of which it uses only the path, the arguments and the environment.
// If that fails, it says why and returns an exit code.
func Exec(command *exec.Cmd) int {
	if command.Err != nil {
		return explain(command, command.Err)
	}
	return explain(command, syscall.Exec(command.Path, command.Args, command.Environ()))
}

// Run runs a command to its end, and passes on to it the signals that ask a program to stop.
// It returns the exit code for Exit: for a command that a signal has ended, that is the signal's number, negated.
func Run(command *exec.Cmd) int {
	signals := make(chan os.Signal, 8)
	for _, one := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(one) { // else the command is to ignore it too
			signal.Notify(signals, one)
		}
	}
	defer close(signals)
	defer signal.Stop(signals)

	// SIGKILL cannot be passed on, so the kernel is asked to. It does that when the starting thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	}
	if err := command.Start(); err != nil {
		return explain(command, err)
	}
	go func() {
		for one := range signals {
			_ = command.Process.Signal(one)
		}
	}()
	if err := command.Wait(); command.ProcessState == nil {
		return explain(command, err)
	}
	if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return command.ProcessState.ExitCode()
}

// explain says why a command has not started, and returns the exit code for that.
func explain(command *exec.Cmd, err error) int {
	fmt.Fprintf(os.Stderr, "%s: %v\n", command.Args[0], err)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return NotFoundCode
	}
	return CannotRunCode
}

// Machine returns this machine's architecture, as uname and the names of compilers' targets have it.
func Machine() string {
	return map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
}
