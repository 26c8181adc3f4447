package oci

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"

	"aether/internal/wire"
	"aether/sandbox"
	"aether/sandbox/internal/supervisor"
)

// Mounts lists all that a sandbox has mounted besides /proc, /sys and /dev, outer paths first.
func Mounts(spec sandbox.Spec, initPath string) []specs.Mount {
	uid, gid := sandbox.User()
	own := []sandbox.Mount{
		{Source: initPath, Target: wire.InitPath},
		{Source: supervisor.SocketPath(spec.Dir), Target: wire.SocketPath},
	}
	return WithMemory(uid, gid, slices.Concat(own, spec.Image.Mounts, spec.Mounts))
}

// WithMemory lists the folders that every sandbox has in memory and the mounts asked for, outer paths first.
// An overlay is volatile: its content is thrown away, so unmounting it need not sync the filesystem.
func WithMemory(uid, gid int, asked []sandbox.Mount) []specs.Mount {
	memory := func(target, mode string) specs.Mount {
		options := []string{"nosuid", "nodev", "exec", "mode=" + mode, fmt.Sprintf("uid=%d", uid), fmt.Sprintf("gid=%d", gid)}
		return specs.Mount{Destination: target, Type: "tmpfs", Source: "tmpfs", Options: options}
	}
	bind := func(source, target, access string) specs.Mount {
		return specs.Mount{Destination: target, Type: "bind", Source: source, Options: []string{"bind", access, "nosuid", "nodev"}}
	}
	mounts := []specs.Mount{
		memory("/tmp", "1777"), memory("/run", "1777"), memory("/dev/shm", "1777"), memory(sandbox.Home, "755"),
	}
	for _, mount := range asked {
		mounts = slices.DeleteFunc(mounts, func(earlier specs.Mount) bool { return earlier.Destination == mount.Target })
		switch mount.Kind {
		case sandbox.ReadOnly:
			mounts = append(mounts, bind(mount.Source, mount.Target, "ro"))
		case sandbox.Writable:
			mounts = append(mounts, bind(mount.Source, mount.Target, "rw"))
		case sandbox.Memory:
			mounts = append(mounts, memory(mount.Target, "755"))
		case sandbox.Overlay:
			mounts = append(mounts, specs.Mount{Destination: mount.Target, Type: "overlay", Source: "overlay", Options: []string{
				"lowerdir=" + wire.EscapeLayer(mount.Source),
				"upperdir=" + wire.EscapeLayer(mount.Upper),
				"workdir=" + wire.EscapeLayer(mount.Work),
				"userxattr", "volatile", "nosuid", "nodev",
			}})
		}
	}
	slices.SortStableFunc(mounts, func(a, b specs.Mount) int {
		return cmp.Compare(strings.Count(a.Destination, "/"), strings.Count(b.Destination, "/"))
	})
	return mounts
}

// WorkFolder returns the sandbox.Mount.Work of an overlay.
func WorkFolder(overlay specs.Mount) string {
	for _, option := range overlay.Options {
		if folder, ok := strings.CutPrefix(option, "workdir="); ok {
			return wire.UnescapeLayer(folder)
		}
	}
	return ""
}

func kernelMounts() []specs.Mount {
	return []specs.Mount{
		{Destination: "/proc", Type: "proc", Source: "proc", Options: []string{"nosuid", "nodev", "noexec"}},
		{Destination: "/sys", Type: "sysfs", Source: "sysfs", Options: []string{"nosuid", "nodev", "noexec", "ro"}},
		{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=755", "size=64k"}},
		{
			Destination: "/dev/pts", Type: "devpts", Source: "devpts",
			Options: []string{"nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"},
		},
	}
}

// MaskedPaths tell of the host's keys, hardware or other processes.
var MaskedPaths = []string{
	"/proc/acpi", "/proc/asound", "/proc/interrupts", "/proc/kcore", "/proc/keys", "/proc/latency_stats",
	"/proc/sched_debug", "/proc/scsi", "/proc/timer_list", "/sys/devices/virtual/powercap", "/sys/firmware",
}

// ReadOnlyPaths hold the kernel's settings.
var ReadOnlyPaths = []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}
