package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"aether/internal/toolchain/standin"
	"aether/internal/wire"
)

// launch becomes the command. It is a process of its own so that the only call
// between loading the command's filter and the command itself is execve.
func launch() error {
	var command wire.Command
	parent, streams, err := receiveInherited(&command)
	if err != nil {
		return err
	}
	if err := adoptStreams(streams, command.Terminal); err != nil {
		return err
	}
	unix.Umask(0o022)
	resetIgnoredSignals()
	// When memory runs out the kernel should pick the command, not PID 1 or a program of the user's.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	if command.Held {
		if err := awaitTurn(parent); err != nil {
			return err
		}
	}
	dir := cmp.Or(command.Dir, "/")
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chdir(dir)); err != nil {
		return fmt.Errorf("aether: %w", err)
	}
	for _, args := range command.Before {
		code, err := runBefore(args, command, parent)
		if err != nil {
			return err
		}
		if code != 0 {
			fmt.Fprintf(os.Stderr, "aether: %s exited with code %d, so %s was not run\n", args[0], code, command.Args[0])
			os.Exit(code)
		}
	}
	program, err := findProgram(command)
	if err == nil {
		err = execUnder(func() error { return loadWatched(command, parent) }, program, command.Args, command.Env)
	}
	code, reason := explainExecFailure(command.Args[0], program != "", err)
	fmt.Fprintf(os.Stderr, "aether: %s: %s\n", command.Args[0], reason)
	os.Exit(code)
	return nil
}

// awaitTurn waits for PID 1's word. Meanwhile daemons run, and this process has yet to load its filter.
func awaitTurn(parent *wire.Conn) error {
	if err := refuseTracing(); err != nil {
		return err
	}
	_, err := parent.Receive(&wire.Proceed{})
	return err
}

// explainExecFailure returns the exit code that a shell would give for a program that did not start, and the reason.
func explainExecFailure(name string, wasFound bool, err error) (code int, reason string) {
	switch {
	case !wasFound && (errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)):
		reason = "not found in the sandbox"
		if strings.ContainsAny(name, " =") {
			reason += "; no shell reads it, so give each word on its own, or use sh -c '…'"
		}
		return standin.NotFoundCode, reason
	case errors.Is(err, fs.ErrNotExist):
		return standin.CannotRunCode, "its interpreter is not in the sandbox, or its #! line has a Windows line ending"
	}
	return standin.CannotRunCode, "cannot be run: " + err.Error()
}

// runBefore runs args through a launcher of its own, and so under the command's filter.
func runBefore(args []string, command wire.Command, parent *wire.Conn) (code int, err error) {
	if err := refuseTracing(); err != nil { // this process has yet to load that filter
		return 0, err
	}
	launcher, pid, err := startLauncher()
	if err != nil {
		return 0, err
	}
	defer launcher.Close()
	command.Args = args
	command.Before = nil
	command.Terminal = false
	command.Held = false
	if err := launcher.Send(command, os.Stdin, os.Stdout, os.Stderr); err != nil {
		return 0, err
	}
	if listener, err := launcher.Receive(&wire.Listening{}); err == nil { // else it has loaded no watched filter
		defer wire.CloseAll(listener)
		if err := parent.Send(wire.Listening{}, listener...); err != nil {
			return 0, err
		}
	}
	_, code = reapUntil(func(ended int) bool { return ended == pid })
	return code, nil
}

// resetIgnoredSignals stops ignoring the signals that aether's parent, such as nohup or a shell's &, had it ignore.
func resetIgnoredSignals() {
	const (
		lastSignal = 64
		maskSize   = 8
		ignore     = 1 // SIG_IGN
	)
	for number := uintptr(1); number <= lastSignal; number++ {
		var action, byDefault sigaction
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, number, 0, uintptr(unsafe.Pointer(&action)), maskSize, 0, 0)
		if action.handler == ignore {
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, number, uintptr(unsafe.Pointer(&byDefault)), 0, maskSize,
				0, 0)
		}
	}
}

// findProgram looks for the command's program on the command's own PATH.
func findProgram(command wire.Command) (string, error) {
	for _, entry := range command.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			if err := os.Setenv("PATH", path); err != nil {
				return "", err
			}
		}
	}
	return exec.LookPath(command.Args[0])
}
