// Package native runs sandboxes with no daemon and no privileges: aether-init builds each one
// from an OCI runtime spec, inside a user namespace.
package native

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"

	"aether/internal/cgroup"
	"aether/internal/problem"
	"aether/internal/wire"
	"aether/sandbox"
	"aether/sandbox/internal/oci"
	"aether/sandbox/internal/supervisor"
	"aether/seccomp"
)

// Backend is the embedded runtime.
type Backend struct {
	initPath string
	prepared sync.Map // a prepared, by its sandbox's Spec.Dir
}

// New returns a backend that uses the aether-init at initPath.
func New(initPath string) *Backend { return &Backend{initPath: initPath} }

// Close implements sandbox.Backend.
func (b *Backend) Close() error { return nil }

// Held implements sandbox.Backend. No mount of a native sandbox outlasts both its processes and its caller.
func (b *Backend) Held(context.Context) ([]string, error) { return nil, nil }

func checkLimits(limits sandbox.Limits) error {
	if limits.CPUs > 0 && !cgroup.Available("cpu") {
		return problem.New(problem.Internal, "a CPU limit needs a cgroup, and this user cannot make one").
			Hint("drop the limit, use the docker backend, or put `systemd-run --user --scope -p Delegate=yes` before the command")
	}
	return nil
}

// Probe implements sandbox.Backend.
func (b *Backend) Probe(_ context.Context, limits sandbox.Limits) error {
	if err := checkLimits(limits); err != nil {
		return err
	}
	if err := b.tryNamespaces(); err != nil {
		return problem.New(problem.Internal, "cannot use a user namespace: %w", err).Hint("%s", namespaceRemedy())
	}
	return nil
}

func (b *Backend) tryNamespaces() error {
	cmd := b.command(wire.ModeProbe, []specs.LinuxNamespace{{Type: specs.MountNamespace}, {Type: specs.PIDNamespace}})
	var output bytes.Buffer
	cmd.Stderr = &output
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := startMapped(cmd); err != nil {
		return err
	}
	_ = input.Close() // it may go on
	if err := cmd.Wait(); err != nil {
		return failure(err, output.Bytes())
	}
	return nil
}

func namespaceRemedy() string {
	if restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"); bytes.HasPrefix(restricted, []byte("1")) {
		return "AppArmor restricts user namespaces here (kernel.apparmor_restrict_unprivileged_userns); load the profile that aether installs as share/aether/apparmor (see install.md in its manual), or use the docker backend"
	}
	return "allow unprivileged user namespaces (sysctl user.max_user_namespaces), run outside a container, or use the docker backend"
}

// failure prefers what aether-init said to how it exited.
func failure(err error, output []byte) error {
	if said := strings.TrimSpace(string(output)); said != "" {
		return errors.New(said)
	}
	return fmt.Errorf("aether-init ended: %w", err)
}

// Run implements sandbox.Backend.
func (b *Backend) Run(ctx context.Context, spec sandbox.Spec) (exit sandbox.Exit, err error) {
	if err := errors.Join(supervisor.Validate(spec), checkLimits(spec.Limits)); err != nil {
		return sandbox.Exit{}, err
	}
	defer func() { err = errors.Join(err, b.Remove(context.WithoutCancel(ctx), spec.Dir)) }()
	builder, err := b.builderFor(spec)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer func() {
		builder.end()
		if err == nil && exit.Code == 0 {
			go builder.unmount()
		} else {
			builder.unmount() // it may have filled the disk, and a mount keeps even removed files there
		}
	}()
	runtimeSpec := oci.New(spec, b.initPath)
	runtimeSpec.Process.Args = []string{wire.InitPath, wire.ModeBuilt}
	limitProcesses(runtimeSpec)
	// The sandbox's filter is compiled beside the command's.
	compile := sync.OnceValues(func() ([]bpf.RawInstruction, error) {
		return seccomp.Compile(runtimeSpec.Linux.Seccomp, runtime.GOARCH)
	})
	go compile() //nolint:errcheck // it is asked again below
	super, err := supervisor.Listen(spec)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer super.Close()
	filter, err := compile()
	if err == nil {
		err = builder.build(runtimeSpec, spec.Image, filter)
	}
	if err != nil {
		if builder.end(); errors.Is(err, syscall.EPIPE) { // it ended early, and may have said why
			err = <-builder.lost
		}
		return sandbox.Exit{}, fmt.Errorf("start the sandbox: %w", err)
	}
	return super.Supervise(ctx, builder.lost)
}

func cgroupNote(dir string) string { return filepath.Join(dir, "cgroups") }

// Remove implements sandbox.Backend.
func (b *Backend) Remove(ctx context.Context, dir string) error {
	if err := sandbox.AwaitEnd(ctx, dir); err != nil {
		return err
	}
	folders, err := os.ReadFile(cgroupNote(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for folder := range strings.Lines(string(folders)) {
		err = errors.Join(err, cgroup.Remove(strings.TrimSuffix(folder, "\n")))
	}
	return err
}
