package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"aether/internal/wire"
)

// build does an OCI runtime's work in the namespaces that the native backend made:
// it sets up the spec's root, gives up every privilege and becomes the spec's process.
func build() error {
	// Aether may not know the spec yet, so what needs none comes first. The ids are mapped by the time that it comes.
	if err := setUpLoopback(); err != nil {
		return err
	}
	spec := &wire.ContainerConfig{}
	parent, cgroups, err := receiveInherited(spec)
	if err != nil {
		return err
	}
	contents, err := parent.ReceiveContents(spec.Files)
	if err != nil {
		return err
	}
	defer parent.Close() // it keeps inheritedFD taken until bequeathLauncher needs that
	unix.Umask(0o022)
	if err := joinCgroups(cgroups); err != nil {
		return err
	}
	// Under root the sources may be behind folders that the sandbox's user cannot cross, so they are opened first.
	root, err := openRoot(spec)
	if err != nil {
		return err
	}
	if err := becomeUser(spec.Process.User); err != nil {
		return err
	}
	if err := root.enter(contents); err != nil {
		return err
	}
	if err := unix.Sethostname([]byte(spec.Hostname)); err != nil {
		return os.NewSyscallError("sethostname", err)
	}
	// Leave the user's session keyring. Where that is refused, so is reading it.
	_, _, _ = unix.RawSyscall(unix.SYS_KEYCTL, unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0)
	if err := errors.Join(setRlimits(spec.Process.Rlimits), os.Chdir(spec.Process.Cwd), dropCapabilities()); err != nil {
		return err
	}
	confine := func() error {
		_, err := load(spec.Filter, 0)
		if err == nil && slices.Contains(spec.Process.Args, wire.ModeBuilt) {
			err = bequeathLauncher()
		}
		return err
	}
	err = execUnder(confine, spec.Process.Args[0], spec.Process.Args, spec.Process.Env)
	return fmt.Errorf("run aether-init as uid %d: %w", spec.Process.User.UID, err)
}

// setUpLoopback needs the host's /proc in sight: the sandbox's own has its settings read-only.
func setUpLoopback() error {
	allowLowPorts()
	if _, err := interfaceCall("lo", unix.SIOCSIFFLAGS, unix.IFF_UP); err != nil {
		return err
	}
	addLoopbackAddresses()
	return nil
}

// probe tries what restricted user namespaces, and containers around aether, refuse.
// It begins when its input ends, as its ids are mapped by then.
func probe() error {
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	if err := detachMounts(); err != nil {
		return err
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	return nil
}

// joinCgroups moves this thread, the one that survives exec, through version 1 "tasks" files.
// Moving a whole process would wait for a global lock.
func joinCgroups(tasks []*os.File) error {
	defer wire.CloseAll(tasks)
	for _, file := range tasks {
		if _, err := unix.Write(int(file.Fd()), []byte("0")); err != nil {
			return fmt.Errorf("join a cgroup: %w", err)
		}
	}
	return nil
}

// becomeUser changes this thread's ids. It keeps its capabilities, since the namespace has no uid 0 to leave.
func becomeUser(user specs.User) error {
	uid, gid := uintptr(user.UID), uintptr(user.GID)
	if os.Getuid() == int(uid) {
		return nil
	}
	for _, call := range [][2]uintptr{{unix.SYS_SETGROUPS, 0}, {unix.SYS_SETRESGID, gid}, {unix.SYS_SETRESUID, uid}} {
		if _, _, errno := unix.RawSyscall(call[0], call[1], call[1], call[1]); errno != 0 {
			return fmt.Errorf("become uid %d: %w", uid, errno)
		}
	}
	return nil
}

// setRlimits applies resource limits, but none above the hard limit that this process already has.
func setRlimits(rlimits []specs.POSIXRlimit) error {
	resources := map[string]int{"RLIMIT_CORE": unix.RLIMIT_CORE, "RLIMIT_NPROC": unix.RLIMIT_NPROC}
	for _, rlimit := range rlimits {
		resource, ok := resources[rlimit.Type]
		if !ok {
			return fmt.Errorf("%s is not supported", rlimit.Type)
		}
		var now unix.Rlimit
		err := unix.Getrlimit(resource, &now)
		if err == nil {
			err = unix.Setrlimit(resource, &unix.Rlimit{Cur: min(rlimit.Soft, now.Max), Max: min(rlimit.Hard, now.Max)})
		}
		if err != nil {
			return fmt.Errorf("set %s: %w", rlimit.Type, err)
		}
	}
	return nil
}

// dropCapabilities empties all of this thread's capability sets.
func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) { // past the kernel's last one
			break
		}
		if err != nil {
			return fmt.Errorf("drop capability %d: %w", capability, err)
		}
	}
	// Emptying the permitted set empties the ambient one too.
	var none [2]unix.CapUserData
	return os.NewSyscallError("capset",
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}
