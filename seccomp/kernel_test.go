package seccomp

import (
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The filter goes on one thread, which ends with its goroutine since it is never unlocked.
func TestDefaultInTheKernel(t *testing.T) {
	profile, err := Default()
	if err != nil {
		t.Fatal(err)
	}
	filter, err := Compile(profile, runtime.GOARCH)
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			t.Error(err)
		}
		if _, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
			t.Errorf("the kernel refused the filter: %v", errno)
			return
		}
		for name, c := range map[string]struct {
			call [4]uintptr
			want unix.Errno
		}{
			"getpid":               {[4]uintptr{unix.SYS_GETPID}, 0},
			"a unix socket":        {[4]uintptr{unix.SYS_SOCKET, unix.AF_UNIX, unix.SOCK_STREAM}, 0},
			"a routing socket":     {[4]uintptr{unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE}, 0},
			"a netfilter socket":   {[4]uintptr{unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_NETFILTER}, unix.EPERM},
			"a vsock socket":       {[4]uintptr{unix.SYS_SOCKET, unix.AF_VSOCK, unix.SOCK_STREAM}, unix.EPERM},
			"asking personality":   {[4]uintptr{unix.SYS_PERSONALITY, 0xffffffff}, 0},
			"personality(1)":       {[4]uintptr{unix.SYS_PERSONALITY, 1}, unix.EPERM},
			"unshare":              {[4]uintptr{unix.SYS_UNSHARE, 0}, unix.EPERM},
			"ptrace":               {[4]uintptr{unix.SYS_PTRACE, unix.PTRACE_PEEKDATA, 0}, unix.EPERM},
			"clone3":               {[4]uintptr{unix.SYS_CLONE3}, unix.ENOSYS},
			"a call yet to appear": {[4]uintptr{1000}, unix.ENOSYS},
			// With CLONE_FS the kernel itself would say EINVAL.
			"clone into a user namespace": {[4]uintptr{unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS}, unix.EPERM},
		} {
			if _, _, errno := unix.RawSyscall(c.call[0], c.call[1], c.call[2], c.call[3]); errno != c.want {
				t.Errorf("%s: got errno %d, want %d", name, errno, c.want)
			}
		}
	}()
	<-done
}
