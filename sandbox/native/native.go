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
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"

	"aether/internal/problem"
	"aether/internal/wire"
	"aether/sandbox"
	"aether/sandbox/internal/cgroup"
	"aether/sandbox/internal/oci"
	"aether/sandbox/internal/supervisor"
	"aether/seccomp"
)

// Backend is the embedded runtime.
type Backend struct{ initPath string }

// New returns a backend that uses the aether-init at initPath.
func New(initPath string) *Backend { return &Backend{initPath} }

// Close implements sandbox.Backend.
func (b *Backend) Close() error { return nil }

// Probe implements sandbox.Backend.
func (b *Backend) Probe(_ context.Context, limits sandbox.Limits) error {
	if limits.CPUs > 0 && !cgroup.Available("cpu") {
		return problem.New(problem.Internal, "a CPU limit needs a cgroup, and this user cannot make one").
			Hint("drop the limit, use the docker backend, or run under `systemd-run --user --scope` with the cpu controller delegated")
	}
	cmd := b.command(wire.ModeProbe, []specs.LinuxNamespace{{Type: specs.UserNamespace}, {Type: specs.MountNamespace}, {Type: specs.PIDNamespace}})
	if output, err := cmd.CombinedOutput(); err != nil {
		return problem.New(problem.Internal, "cannot use a user namespace: %w", failure(err, output)).Hint("%s", namespaceRemedy())
	}
	return nil
}

func namespaceRemedy() string {
	if restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"); bytes.HasPrefix(restricted, []byte("1")) {
		return "AppArmor restricts user namespaces here (kernel.apparmor_restrict_unprivileged_userns); give aether and aether-init a profile with `userns,`, or use the docker backend"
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
func (b *Backend) Run(ctx context.Context, spec sandbox.Spec) (_ sandbox.Exit, err error) {
	super, err := supervisor.Listen(spec)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer super.Close()
	if err := oci.WriteRoot(spec); err != nil {
		return sandbox.Exit{}, err
	}
	runtimeSpec := oci.New(spec, b.initPath)
	makeRootless(runtimeSpec)
	group := cgroup.Plan(runtimeSpec.Linux.CgroupsPath, runtimeSpec.Linux.Resources)
	if spec.Limits.CPUs > 0 && !cgroup.Available("cpu") {
		return sandbox.Exit{}, b.Probe(ctx, spec.Limits)
	}
	// Noted first, so that Remove finds the cgroups even if this process dies.
	if err := os.WriteFile(cgroupNote(spec.Dir), []byte(strings.Join(group.Folders, "\n")), 0o600); err != nil {
		return sandbox.Exit{}, err
	}
	defer func() { err = errors.Join(err, b.Remove(context.WithoutCancel(ctx), spec.Dir)) }()
	if err := group.Create(); err != nil {
		return sandbox.Exit{}, fmt.Errorf("set the sandbox's limits: %w", err)
	}

	var output bytes.Buffer
	cmd := b.command(wire.ModeBuild, runtimeSpec.Linux.Namespaces)
	cmd.Stderr = &output
	if err := start(cmd, runtimeSpec, group); err != nil {
		return sandbox.Exit{}, fmt.Errorf("start the sandbox: %w", err)
	}
	lost, reaped := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(reaped)
		err := cmd.Wait()
		lost <- failure(err, output.Bytes())
	}()
	defer func() {
		_ = cmd.Process.Kill() // the kernel ends a pid namespace with its PID 1
		<-reaped
	}()
	return super.Supervise(ctx, lost)
}

// start runs the builder in its cgroup, and sends it the blueprint.
func start(cmd *exec.Cmd, spec *specs.Spec, group *cgroup.Group) error {
	filter, err := seccomp.Compile(spec.Linux.Seccomp, runtime.GOARCH)
	if err != nil {
		return err
	}
	conn, peer, err := wire.Pair()
	if err != nil {
		return err
	}
	defer conn.Close()
	defer peer.Close()
	cmd.ExtraFiles = []*os.File{peer}
	var tasks []*os.File
	for _, folder := range group.Folders {
		path, flag := filepath.Join(folder, "tasks"), os.O_WRONLY
		if group.Unified {
			path, flag = folder, os.O_RDONLY
		}
		file, err := os.OpenFile(path, flag, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		if group.Unified {
			cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(file.Fd())
		} else {
			tasks = append(tasks, file)
		}
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := errors.Join(peer.Close(), conn.Send(wire.Blueprint{Spec: *spec, Filter: filter}, tasks...)); err != nil {
		return errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return nil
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
