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

	"aether/internal/wire"
)

// launch becomes the command. It is a process of its own so that the only call
// between loading the command's filter and the command itself is execve.
func launch() error {
	var command wire.Command
	parent, streams, err := receiveInherited(&command)
	if err != nil {
		return err
	} else if err := adoptStreams(streams, command.Terminal); err != nil {
		return err
	}
	unix.Umask(0o022)
	heedSignals()
	// When memory runs out the kernel should pick the command, not PID 1 or a program of the user's.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	dir := cmp.Or(command.Dir, "/")
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chdir(dir)); err != nil {
		return fmt.Errorf("aether: %w", err)
	}
	for _, args := range command.Before {
		if code, err := runBefore(args, command, parent); err != nil {
			return err
		} else if code != 0 {
			fmt.Fprintf(os.Stderr, "aether: %s exited with code %d, so %s was not run\n", args[0], code, command.Args[0])
			os.Exit(code)
		}
	}
	program, err := findProgram(command)
	if err == nil {
		err = execUnder(func() error { return loadWatched(command, parent) }, program, command.Args, command.Env)
	}
	code, reason := 126, "cannot be run: "+err.Error()
	if program == "" && (errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)) {
		code, reason = 127, "not found in the sandbox"
		if strings.ContainsAny(command.Args[0], " =") {
			reason += "; no shell reads it, so give each word on its own, or use sh -c '…'"
		}
	} else if errors.Is(err, fs.ErrNotExist) {
		reason = "its interpreter is not in the sandbox, or its #! line has a Windows line ending"
	}
	fmt.Fprintf(os.Stderr, "aether: %s: %s\n", command.Args[0], reason)
	os.Exit(code)
	return nil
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
	command.Args, command.Before, command.Terminal = args, nil, false
	if err := launcher.Send(command, os.Stdin, os.Stdout, os.Stderr); err != nil {
		return 0, err
	}
	if listener, err := launcher.Receive(&wire.Listening{}); err == nil { // else it has loaded no watched filter
		defer wire.CloseAll(listener)
		if err := parent.Send(wire.Listening{}, listener...); err != nil {
			return 0, err
		}
	}
	return reapUntil(pid), nil
}

// heedSignals stops ignoring the signals that aether's parent, such as nohup or a shell's &, had it ignore.
func heedSignals() {
	const lastSignal, maskSize, ignore = 64, 8, 1
	for number := uintptr(1); number <= lastSignal; number++ {
		var action, byDefault [4]uint64 // the kernel's struct sigaction, whose first word is the handler
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, number, 0, uintptr(unsafe.Pointer(&action)), maskSize, 0, 0)
		if action[0] == ignore {
			_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, number, uintptr(unsafe.Pointer(&byDefault)), 0, maskSize, 0, 0)
		}
	}
}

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
