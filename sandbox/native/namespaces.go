package native

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"aether/internal/wire"
	"aether/sandbox"
)

var cloneFlags = map[specs.LinuxNamespaceType]uintptr{
	specs.MountNamespace:   unix.CLONE_NEWNS,
	specs.PIDNamespace:     unix.CLONE_NEWPID,
	specs.NetworkNamespace: unix.CLONE_NEWNET,
	specs.IPCNamespace:     unix.CLONE_NEWIPC,
	specs.UTSNamespace:     unix.CLONE_NEWUTS,
	specs.CgroupNamespace:  unix.CLONE_NEWCGROUP,
}

// builderCapabilities hold only inside the user namespace, and only until the sandbox is built.
// An overlay keeps those of whoever mounted it, and needs the file ones to copy up.
var builderCapabilities = []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_SETUID, unix.CAP_SETGID,
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_FSETID,
}

// limitProcesses adds a spec's limit on processes as an rlimit. From Linux 5.14 that counts the user namespace's
// processes alone, so it holds without a cgroup.
func limitProcesses(spec *specs.Spec) {
	if pids := spec.Linux.Resources.Pids; pids != nil {
		limit := uint64(*pids.Limit)
		spec.Process.Rlimits = append(spec.Process.Rlimits, specs.POSIXRlimit{Type: "RLIMIT_NPROC", Soft: limit, Hard: limit})
	}
}

// command returns aether-init in a new user namespace, and these others. Start it with startMapped.
func (b *Backend) command(mode string, namespaces []specs.LinuxNamespace) *exec.Cmd {
	// Go shares memory with a child until its exec, except one in a new user namespace, for whose ids the parent has
	// to run. Here those are mapped afterwards. A true fork would cost a fault for every page that aether then writes.
	const sharingMemory = unix.CLONE_VFORK | unix.CLONE_VM
	cmd := exec.Command(b.initPath, mode)
	cmd.Env = wire.InitEnv
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | sharingMemory,
		AmbientCaps: builderCapabilities,
		Setsid:      true, // away from the user's terminal and its signals
	}
	for _, namespace := range namespaces {
		cmd.SysProcAttr.Cloneflags |= cloneFlags[namespace.Type]
	}
	return cmd
}

// startMapped starts a command, and maps the sandbox's ids in its user namespace. It must wait for word of that.
func startMapped(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	uid, gid := sandbox.User()
	err := wire.MapIDs(strconv.Itoa(cmd.Process.Pid), uid, gid, os.Geteuid() == 0)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it has been killed
	}
	return err
}
