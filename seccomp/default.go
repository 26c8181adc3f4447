package seccomp

import (
	"fmt"

	docker "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// withdrawn are the calls that Docker allows and Default does not. No build or test suite needs them.
var withdrawn = []string{
	// They read and write another process's memory.
	"ptrace", "process_vm_readv", "process_vm_writev",
	// They reach old or rarely used corners of the kernel's memory code.
	"modify_ldt", "remap_file_pages", "vmsplice", "memfd_secret",
	// They identify or watch files and mounts beyond a path.
	"name_to_handle_at", "fanotify_mark", "listmount", "statmount",
	// They tune the host's clock.
	"adjtimex", "clock_adjtime", "clock_adjtime64",
	// Opening a socket loads its family's code into the kernel; a few families come back below.
	"socket", "socketcall",
}

// Default returns Docker's default allowlist, less the withdrawn calls, the exotic
// socket families and the 32-bit ABIs.
func Default() (*Profile, error) {
	base, err := docker.GetDefaultProfile(withoutCapabilities())
	if err != nil {
		return nil, fmt.Errorf("derive the default seccomp profile: %w", err)
	}
	profile := without(base, withdrawn)
	profile.Architectures = nil
	profile.Syscalls = append(profile.Syscalls,
		allowSocket(argumentIs(0, unix.AF_UNIX)),
		allowSocket(argumentIs(0, unix.AF_INET)),
		allowSocket(argumentIs(0, unix.AF_INET6)),
		// Name resolution lists the interfaces, and ss lists the sockets, over netlink.
		allowSocket(argumentIs(0, unix.AF_NETLINK), argumentIs(2, unix.NETLINK_ROUTE)),
		allowSocket(argumentIs(0, unix.AF_NETLINK), argumentIs(2, unix.NETLINK_SOCK_DIAG)),
	)
	return profile, nil
}

func allowSocket(tests ...specs.LinuxSeccompArg) specs.LinuxSyscall {
	return specs.LinuxSyscall{Names: []string{"socket"}, Action: specs.ActAllow, Args: tests}
}

func argumentIs(index uint, value uint64) specs.LinuxSeccompArg {
	return specs.LinuxSeccompArg{Index: index, Op: specs.OpEqualTo, Value: value}
}
