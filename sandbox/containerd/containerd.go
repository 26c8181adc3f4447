// Package containerd runs sandboxes on a local containerd, version 1.6 or later. It needs root.
package containerd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/containerd/containerd/v2/client"
	"github.com/containerd/containerd/v2/defaults"
	"github.com/containerd/containerd/v2/pkg/cio"
	"github.com/containerd/errdefs"
	"golang.org/x/mod/semver"

	"aether/internal/files"
	"aether/internal/problem"
	"aether/sandbox"
	"aether/sandbox/internal/oci"
	"aether/sandbox/internal/supervisor"
)

// Namespace is the containerd namespace that holds the sandboxes.
const Namespace = "aether"

const (
	oldestVersion = "v1.6"
	probeTimeout  = 10 * time.Second
	// callTimeout bounds a call that must not be cut short by the caller, or it would leave things behind.
	callTimeout = time.Minute
)

// Backend is a connection to one containerd.
type Backend struct {
	client            *client.Client
	address, initPath string
}

// Address returns the socket that ctr would use.
func Address() string {
	return strings.TrimPrefix(cmp.Or(os.Getenv("CONTAINERD_ADDRESS"), defaults.DefaultAddress), "unix://")
}

// New returns a backend for the containerd whose socket is at address.
func New(address, initPath string) (*Backend, error) {
	// The client would wait for a missing socket to appear.
	conn, err := net.DialTimeout("unix", address, probeTimeout)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return nil, problem.New(problem.Internal, "cannot reach containerd at %s: %w", address, failure.Err).
			Hint("run as root, with containerd started and CONTAINERD_ADDRESS set to its socket")
	} else if err != nil {
		return nil, err
	}
	_ = conn.Close()
	engine, err := client.New(address,
		client.WithDefaultNamespace(Namespace), client.WithDefaultRuntime(defaults.DefaultRuntime))
	if err != nil {
		return nil, fmt.Errorf("connect to containerd at %s: %w", address, err)
	}
	return &Backend{engine, address, initPath}, nil
}

// Close implements sandbox.Backend.
func (b *Backend) Close() error { return b.client.Close() }

// Probe implements sandbox.Backend.
func (b *Backend) Probe(ctx context.Context, _ sandbox.Limits) error {
	if os.Geteuid() != 0 {
		return problem.New(problem.Internal, "containerd at %s can only be used by root", b.address).
			Hint("use the native backend")
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	version, err := b.client.VersionService().Version(ctx, nil)
	if err != nil {
		return problem.New(problem.Internal, "containerd at %s does not answer: %w", b.address, err).
			Hint("check that it is running")
	}
	if isTooOld(version.Version) {
		return problem.New(problem.Internal, "containerd at %s is version %s", b.address, version.Version).
			Hint("upgrade to %s or later", oldestVersion)
	}
	return nil
}

// isTooOld goes by the first two numbers, as distributions add suffixes that are not valid in a semantic version.
func isTooOld(version string) bool {
	parts := strings.SplitN(strings.TrimPrefix(version, "v"), ".", 3)
	release := "v" + strings.Join(parts[:min(len(parts), 2)], ".")
	return semver.IsValid(release) && semver.Compare(release, oldestVersion) < 0
}

// Run implements sandbox.Backend.
func (b *Backend) Run(ctx context.Context, spec sandbox.Spec) (_ sandbox.Exit, err error) {
	super, err := supervisor.Listen(spec)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer super.Close()
	detached, detach := context.WithCancel(context.WithoutCancel(ctx))
	defer detach()
	defer func() {
		// Once the command has ended its root is not needed, and can go while the engine is busy.
		var removingRoot sync.WaitGroup
		defer removingRoot.Wait()
		if err == nil {
			removingRoot.Go(func() { _ = files.RemoveAll(oci.RootPath(spec.Dir)) }) // the caller removes what is left
		}
		if removeErr := b.Remove(detached, spec.Dir); err == nil {
			err = removeErr
		}
	}()
	task, err := b.start(detached, spec)
	if err != nil {
		return sandbox.Exit{}, fmt.Errorf("start a containerd task: %w", err)
	}
	ended, err := task.Wait(detached)
	if err != nil {
		return sandbox.Exit{}, err
	}
	lost := make(chan error, 1)
	go func() {
		if code, _, err := (<-ended).Result(); err != nil {
			lost <- fmt.Errorf("%w at %s: %w", supervisor.ErrEngineLost, b.address, err)
		} else {
			lost <- fmt.Errorf("the task ended with code %d", code)
		}
	}()
	return super.Supervise(ctx, lost)
}

// start needs no image or snapshot: the spec's root is a plain folder.
func (b *Backend) start(ctx context.Context, spec sandbox.Spec) (client.Task, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := oci.WriteRoot(spec); err != nil {
		return nil, err
	}
	runtimeSpec := oci.New(spec, b.initPath)
	runtimeSpec.Hooks = oci.LoopbackHook(b.initPath)
	container, err := b.client.NewContainer(ctx, oci.Name(spec.Dir),
		client.WithSpec(runtimeSpec), client.WithContainerLabels(map[string]string{oci.DirLabel: spec.Dir}))
	if err != nil {
		return nil, err
	}
	task, err := container.NewTask(ctx, cio.NullIO)
	if err != nil {
		return nil, err
	}
	return task, task.Start(ctx)
}

// Held implements sandbox.Backend.
func (b *Backend) Held(ctx context.Context) (dirs []string, err error) {
	containers, err := b.client.ContainerService().List(ctx)
	for _, container := range containers {
		if dir := container.Labels[oci.DirLabel]; dir != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// Remove implements sandbox.Backend.
func (b *Backend) Remove(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := b.remove(ctx, oci.Name(dir))
	if errdefs.IsNotFound(err) {
		err = nil
	} else if err != nil {
		err = fmt.Errorf("remove the container %s: %w", oci.Name(dir), err)
	}
	return errors.Join(err, sandbox.AwaitEnd(ctx, dir))
}

func (b *Backend) remove(ctx context.Context, name string) error {
	container, err := b.client.LoadContainer(ctx, name)
	if err != nil {
		return err
	}
	task, err := container.Task(ctx, nil)
	if err == nil {
		err = removeTask(ctx, task)
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return err
	}
	return container.Delete(ctx)
}

// removeTask gives PID 1 a moment to leave by itself, which it does once its socket closes.
// A kill would cost another run of runc.
func removeTask(ctx context.Context, task client.Task) error {
	ended, err := task.Wait(ctx)
	if err != nil {
		return err
	}
	select {
	case <-ended:
		_, err = task.Delete(ctx)
	case <-time.After(time.Second):
		_, err = task.Delete(ctx, client.WithProcessKill)
	}
	return err
}
