package orchestrator

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"aether/internal/config"
	"aether/internal/files"
	"aether/internal/problem"
	"aether/sandbox"
	"aether/sandbox/containerd"
	"aether/sandbox/docker"
	"aether/sandbox/native"
)

// engine says which backend runs a sandbox and where, which is enough to clean up after it later.
type engine struct{ Name, Address string }

// backends has, for each of config.Backends, how to find its engine and how to connect.
var backends = map[string]struct {
	address func() (string, error)
	open    func(address, initPath string) (sandbox.Backend, error)
}{
	"native": {
		func() (string, error) { return "", nil },
		func(_, initPath string) (sandbox.Backend, error) { return native.New(initPath), nil },
	},
	"docker": {
		docker.Address,
		func(address, initPath string) (sandbox.Backend, error) { return docker.New(address, initPath) },
	},
	"containerd": {
		func() (string, error) { return containerd.Address(), nil },
		func(address, initPath string) (sandbox.Backend, error) { return containerd.New(address, initPath) },
	},
}

// connection is a backend that has passed its probe.
type connection struct {
	sandbox.Backend
	engine engine
}

// connect returns the named backend or, for auto, the first that can keep every promise under these limits.
func (h home) connect(ctx context.Context, name string, limits sandbox.Limits) (*connection, error) {
	initPath, err := findInit()
	if err != nil {
		return nil, err
	} else if name != config.Auto {
		return h.connectTo(ctx, name, initPath, limits)
	}
	var reasons []string
	hint := ""
	for _, name := range config.Backends {
		connected, err := h.connectTo(ctx, name, initPath, limits)
		if err == nil {
			return connected, nil
		} else if hint == "" {
			hint = problem.HintOf(err)
		}
		reasons = append(reasons, "\n  "+err.Error())
	}
	return nil, problem.New(problem.Internal, "no backend can confine the command here:%s", strings.Join(reasons, "")).Hint("%s", hint)
}

func (h home) connectTo(ctx context.Context, name, initPath string, limits sandbox.Limits) (*connection, error) {
	address, err := backends[name].address()
	var backend sandbox.Backend
	if err == nil {
		backend, err = backends[name].open(address, initPath)
	}
	if err == nil {
		if err = h.probe(ctx, name, backend, limits); err != nil {
			_ = backend.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the %s backend: %w", name, err)
	}
	return &connection{backend, engine{name, address}}, nil
}

// probe asks a backend whether it works. The native one's probe costs a fifth of a whole exec, and its
// answer seldom changes, so a yes holds until the next boot or until a sandbox fails to start.
func (h home) probe(ctx context.Context, name string, backend sandbox.Backend, limits sandbox.Limits) error {
	if name != "native" || limits.CPUs > 0 {
		return backend.Probe(ctx, limits)
	}
	surroundings, _ := os.Readlink("/proc/self/ns/mnt") // a container may share the state folder
	surroundings += files.BootID()
	if noted, _ := os.ReadFile(h.probeNote()); string(noted) == surroundings {
		return nil
	}
	err := backend.Probe(ctx, limits)
	if err == nil {
		_ = os.WriteFile(h.probeNote(), []byte(surroundings), 0o600) // without it, the next command probes too
	}
	return err
}

// remove frees what the engine holds for a sandbox that did not end in good order.
func (e engine) remove(ctx context.Context, dir string) error {
	kind, ok := backends[e.Name]
	if !ok {
		return fmt.Errorf("unknown backend %q", e.Name)
	}
	backend, err := kind.open(e.Address, "")
	if err != nil {
		return err
	}
	defer backend.Close()
	return backend.Remove(ctx, dir)
}

// findInit returns the aether-init that was installed beside this program.
func findInit() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(self), "aether-init")
	if _, err := os.Stat(path); err != nil {
		return "", problem.New(problem.Internal, "aether-init is not beside aether: %w", err).Hint("`make build` makes both; keep them in one folder")
	}
	return path, nil
}
