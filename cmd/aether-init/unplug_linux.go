package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"aether/internal/wire"
)

// A pod always has a network. PID 1 leaves it for a network namespace of its own, which it can only make together
// with a user namespace. It must go itself, and not send a child: a process that stayed behind would be within the
// command's sight, and a new PID namespace would hide it only with a new /proc, which a pod cannot mount.
//
// So the program starts three times, with the same arguments and as the same process:
//
//  1. It finds a link that is up, and makes the namespaces; see unshareAndExec.
//  2. With a few capabilities there, it maps its ids and raises lo. Then it gives up the capabilities.
//  3. It finds no link that is up, and goes on. Only now has none of its threads a capability.
//
// Nothing rests on this having worked: checkConfinement looks for itself before any command starts.

// unsharedVariable is set for the second start, as "errno,uid,gid": how the first one fared, and who it was.
const unsharedVariable = "AETHER_UNSHARED"

// unplug returns nil once this process has no link up but loopback. It may start the program anew, so call it
// before opening anything, and before refuseTracing. After an error, which is an ErrNetworkStays, start no command.
func unplug() error {
	var err error
	if outcome, ok := os.LookupEnv(unsharedVariable); ok {
		err = setUpNamespaces(outcome)
	} else if checkNoNetwork() != nil {
		err = unshareAndExec()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", wire.ErrNetworkStays, err)
	}
	return nil
}

// setUpNamespaces makes the new namespaces usable, and starts the program anew without privileges.
// It returns only on failure.
func setUpNamespaces(outcome string) error {
	var errno syscall.Errno
	var uid, gid int
	if _, err := fmt.Sscanf(outcome, "%d,%d,%d", &errno, &uid, &gid); err != nil {
		return fmt.Errorf("read %s: %w", unsharedVariable, err)
	}
	if errno != 0 {
		return fmt.Errorf("make a user and a network namespace: %w", errno)
	}
	if err := mapOwnIDs(uid, gid); err != nil {
		return err
	}
	if _, err := interfaceCall("lo", unix.SIOCSIFFLAGS, unix.IFF_UP); err != nil {
		return err
	}
	// Another attempt would fare no better, and would never be the last.
	if err := checkNoNetwork(); err != nil {
		return err
	}
	allowLowPorts() // most pods have the kernel's settings read-only, and so go without
	addLoopbackAddresses()
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if err := errors.Join(os.Unsetenv(unsharedVariable), dropCapabilities()); err != nil {
		return err
	}
	return os.NewSyscallError("execve", syscall.Exec(program, os.Args, os.Environ()))
}

// mapOwnIDs maps this process's ids to themselves. The namespace has no uid 0, to which exec would give capabilities.
func mapOwnIDs(uid, gid int) error {
	if uid == 0 {
		return errors.New("it runs as uid 0")
	}
	return wire.MapIDs("self", uid, gid, false)
}

// isUnplugged reports whether this process is in a user namespace such as unplug makes.
func isUnplugged() bool {
	mapping, err := os.ReadFile("/proc/self/uid_map")
	uid := strconv.Itoa(os.Getuid())
	return err == nil && strings.Join(strings.Fields(string(mapping)), " ") == uid+" "+uid+" 1"
}

// holdProcesses has the kernel refuse forks somewhat past a limit, which a pod cannot ask of its cgroup.
// Only in a user namespace of its own does RLIMIT_NPROC count the sandbox's processes alone.
func holdProcesses(limit int64) error {
	if limit == 0 || !isUnplugged() {
		return nil
	}
	hard := uint64(limit + wire.SpareProcesses)
	return setRlimits([]specs.POSIXRlimit{{Type: "RLIMIT_NPROC", Soft: hard, Hard: hard}})
}

// checkNoneStaysBehind makes sure that no process within sight has a link that this one lacks. An engine starts the
// one that brings the stream, and may put it in the pod's network, which it must then leave by an unplug of its own.
func checkNoneStaysBehind() error {
	own, err := readFields("/proc/self/net/dev")
	if err != nil {
		return err
	}
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, process := range processes {
		links, err := readFields(process + "/net/dev")
		hasEnded := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH)
		if err != nil && !hasEnded {
			return err
		}
		for name := range links {
			if _, ok := own[name]; !ok {
				return fmt.Errorf("%w: process %s still has %s", wire.ErrNetworkStays, filepath.Base(process), name)
			}
		}
	}
	return nil
}
