// Package local is the executor for this machine. Its sandboxes have checkouts, installed packages and build caches
// as mounts, and what an owner holds is in the work folder of that name.
package local

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"aether/images"
	"aether/internal/agent"
	"aether/internal/backend"
	"aether/internal/repo/checkout"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
	"aether/internal/state"
	"aether/internal/toolchain"
	"aether/internal/toolchain/etc"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
)

// Config is what an Executor is made from. It has all that is the host's, and so may not cross the interface.
type Config struct {
	Home       state.Home
	Repository *state.Repository
	// Folder is where the run was started, from the root. It decides toolchains' versions.
	Folder string
	Image  *images.Image // nil for the host's
	Mounts []string
	Tools  []string // programs from the user's PATH, by name
	// Agent finds a coding agent's CLI.
	Agent func(context.Context, run.AgentChoice) (*agent.Agent, error)
	// StageSkills copies the skills that an agent gets to a folder.
	StageSkills func(dir string) error
	Slots       *Slots
	Progress    run.Progress

	// Backend is where sandboxes run. Without one, the Executor only recovers and releases.
	Backend *backend.Pending
}

// Executor implements executor.Executor. The caller must Close it.
type Executor struct {
	config  Config
	started time.Time
	// settings returns what sandboxes see of /etc.
	settings func() etc.View
	// preparing counts what writes to the state in the background.
	preparing sync.WaitGroup
	// unnamedDenials is for the note that the backend cannot name the calls which it denies.
	unnamedDenials sync.Once

	mutex    sync.Mutex
	owners   map[string]*owner
	machines map[string][]string // by owner: those of a remote backend on which its checks have run
	detected *toolchain.Project  // spares Open reading the baseline's manifests again
}

// New returns an Executor.
func New(config Config) *Executor {
	e := &Executor{config: config, started: time.Now(), owners: map[string]*owner{}, machines: map[string][]string{}}
	if len(config.Mounts) > 0 {
		e.config.Mounts = placeMounts(config.Mounts, e.root())
	}
	e.settings = sync.OnceValue(func() etc.View {
		return toolchain.SystemSettings(filepath.Join(config.Repository.Project.Path(state.DependenciesFolder), "etc"))
	})
	return e
}

// connection waits for the backend's probe.
func (e *Executor) connection() (*backend.Connection, error) {
	if e.config.Backend == nil {
		return nil, errors.New("no backend is named")
	}
	return e.config.Backend.Wait()
}

// Close lets go of the checkouts. What owners still hold stays in their work folders.
func (e *Executor) Close() {
	for _, o := range e.owners {
		o.close()
	}
	e.preparing.Wait()
}

// PrepareImage starts, in the background, to find what the host image has whatever the tree.
func (e *Executor) PrepareImage() {
	if e.config.Image == nil {
		e.preparing.Go(func() { e.settings() })
	}
}

// PrepareSandbox has the backend begin an owner's first sandbox, in the background.
func (e *Executor) PrepareSandbox(name string) { go e.prepareSandbox(e.owner(name)) }

// prepareSandbox has the backend begin an owner's next sandbox.
func (e *Executor) prepareSandbox(o *owner) {
	if connection, err := e.connection(); err == nil { // else the step that needs it reports that
		o.spare.Prepare(connection, o.dir)
	}
}

// PrepareCheckout starts auditing a checkout of the kind that an owner will soon need, beside whatever comes first.
// Wanted is the tree that it is for, if that is known.
func (e *Executor) PrepareCheckout(ctx context.Context, name string, kind checkout.Kind, wanted tree.ID) {
	e.owner(name).first.PrepareEarly(ctx, kind, wanted, nil)
}

// Detect implements executor.Executor.
func (e *Executor) Detect(ctx context.Context, survey executor.Survey) (executor.Detection, error) {
	t, err := e.trees().Load(ctx, survey.Tree)
	if err != nil {
		return executor.Detection{}, err
	}
	project := e.newProject(ctx, t)
	found, err := project.Detect(survey.WithSetup)
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.detected = project
	return executor.Detection{Checks: found.Checks, Setup: found.Setup}, err
}

// takeProject returns a tree as its toolchains see it, for one user.
func (e *Executor) takeProject(ctx context.Context, t *tree.Tree) *toolchain.Project {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	project := e.detected
	e.detected = nil
	if project == nil || project.Tree.ID != t.ID {
		return e.newProject(ctx, t)
	}
	return project
}

func (e *Executor) newProject(ctx context.Context, t *tree.Tree) *toolchain.Project {
	project := NewProject(ctx, e.config.Repository.Workspace, t, e.config.Folder, e.config.Image)
	project.Tools = e.config.Tools
	return project
}

// NewProject returns a stored tree as its toolchains see it from a folder. Image is nil for the host's.
func NewProject(ctx context.Context, workspace *snapshot.Workspace, t *tree.Tree, folder string, image *images.Image) *toolchain.Project {
	return &toolchain.Project{
		Root:   workspace.Root,
		Folder: cmp.Or(folder, "."),
		Tree:   t,
		Read:   func(file tree.File) ([]byte, error) { return workspace.ReadFile(ctx, file) },
		Tracks: workspace.Tracker(ctx),
		Image:  image,
	}
}

func (e *Executor) trees() snapshot.Store { return e.config.Repository.Workspace.Store }

func (e *Executor) root() string { return e.config.Repository.Workspace.Root }

// inWorktree returns the path from the root of something in a sandbox, if it lies in the worktree.
func (e *Executor) inWorktree(target string) (path string, ok bool) {
	return strings.CutPrefix(target, e.root()+"/")
}
