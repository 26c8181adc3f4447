package local

import (
	"context"
	"errors"
	"sync"

	"aether/internal/backend"
	"aether/internal/repo/checkout"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
	"aether/internal/toolchain/deps"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
)

// workspace implements executor.Workspace, on one of its owner's checkouts.
//
// An agent gets a real folder, since an overlay cannot rename a folder. Any other step gets a throwaway layer
// on a sealed checkout, which no sandbox has ever written.
type workspace struct {
	runner       *runner
	source       executor.Source
	tree         *tree.Tree
	owner        *owner
	kind         checkout.Kind
	holder       *checkout.Holder
	release      func() // gives the holder back
	checkout     *checkout.Checkout
	history      *snapshot.History
	dependencies *dependencies
	// included has those of the ignored files that the tree has room for.
	included []*deps.Ready
	// pinned has, by their key, the caches that go by mtime. The checkout's mtimes are right for just these.
	pinned map[string]generations
	// firstFill is set if the first check must fill the caches before the others start.
	firstFill *sync.Once
	// hasAgent says that a coding agent's files are in the checkout's .git.
	hasAgent bool
	// unended has the agent's sandboxes that did not end in good order.
	unended []backend.Dir
}

func newWorkspace(ctx context.Context, r *runner, source executor.Source) (_ *workspace, err error) {
	w := &workspace{
		runner:       r,
		source:       source,
		owner:        r.executor.owner(source.Owner),
		kind:         checkout.Sealed,
		history:      r.history,
		dependencies: r.installer.find(source.Dependencies),
		pinned:       map[string]generations{},
	}
	if source.Access != executor.Throwaway {
		w.kind, w.history = checkout.Writable, r.history.Masked()
	}
	if w.tree, err = r.executor.trees().Load(ctx, source.Tree); err != nil {
		return nil, err
	}
	if w.included, err = w.besideTree(); err != nil {
		return nil, err
	}
	if w.holder, w.release, err = w.owner.take(ctx, w.kind, len(w.tree.Files)); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = w.Close()
		}
	}()
	if err := w.sync(ctx); err != nil {
		return nil, err
	}
	if source.FillCaches && r.caches.areColdAndShared(source.Checks) {
		w.firstFill = &sync.Once{}
	}
	if source.Access == executor.Writable {
		w.holder.PrepareEarly(ctx, checkout.Sealed, r.baseline.ID, w.baselineFiller()) // for its checks
		if err := writeAgentNote(w.owner.dir, w.includedPaths()); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// sync brings the owner's checkout to the tree.
func (w *workspace) sync(ctx context.Context) error {
	e := w.runner.executor
	pinned, err := w.pinCaches()
	if err != nil {
		return err
	}
	if w.checkout, err = w.holder.Get(w.kind, w.tree.ID); err != nil {
		return err
	}
	times := mtimes(w.runner.baseline, w.tree, w.source.Order, pinned, e.started)
	extras := checkout.Extras{History: w.history, Branch: w.runner.env.Branch, Exclude: w.mountPoints()}
	if err := w.checkout.Sync(ctx, e.trees(), w.tree, times, extras); err != nil {
		return errors.Join(err, poolOf(e.config.Repository.Project).Return(w.checkout))
	}
	var gone []string
	for _, generation := range pinned {
		gone = append(gone, generation.Gone(w.tree)...)
	}
	return w.checkout.MarkRemoved(w.tree, gone)
}

// baselineFiller returns what writes the baseline to a new sealed checkout, so that the checks need only write the
// change. It returns nil for a tree so small that doing it in two steps would save nothing.
func (w *workspace) baselineFiller() func(context.Context, *checkout.Checkout) {
	const fewFiles = 1000
	baseline, e := w.runner.baseline, w.runner.executor
	if len(baseline.Files) < fewFiles {
		return nil
	}
	return func(ctx context.Context, sealed *checkout.Checkout) {
		times := mtimes(baseline, baseline.Tree, nil, nil, e.started)
		_ = sealed.Sync(ctx, e.trees(), baseline.Tree, times, checkout.Extras{}) // the checks' own Sync reports it
	}
}

// pinCaches opens the caches that go by mtime, for all the steps that will run, and returns them all.
func (w *workspace) pinCaches() (all generations, err error) {
	checks := w.source.Checks
	if checks == nil {
		checks = []run.Check{{}}
	}
	for _, check := range checks {
		key := w.runner.caches.keyOf(check)
		if w.pinned[key] != nil {
			continue
		}
		if w.pinned[key], err = w.runner.caches.open(check, w.tree, true); err != nil {
			return nil, err
		}
		all = append(all, w.pinned[key]...)
	}
	return all, nil
}

// mountPoints lists the paths in the worktree at which something will be mounted, for git to pass over.
func (w *workspace) mountPoints() (paths []string) {
	add := func(target string) {
		if path, isInside := w.runner.executor.inWorktree(target); isInside {
			paths = append(paths, path)
		}
	}
	for _, ready := range w.dependencies.ready {
		add(ready.Target)
	}
	for _, cache := range w.runner.tools.Caches {
		add(cache.Target)
	}
	return append(paths, w.includedPaths()...)
}

func (w *workspace) Run(ctx context.Context, step executor.Step, streams executor.IO) (result executor.Result, err error) {
	if step.Dependencies != "" {
		w.dependencies = w.runner.installer.find(step.Dependencies)
	}
	switch {
	case step.Agent != nil:
		return w.runAgent(ctx, step, streams)
	case step.Check == "":
		return w.runCommand(ctx, step, streams)
	}
	wasFirst := false
	if w.firstFill != nil {
		w.firstFill.Do(func() {
			wasFirst = true
			result, err = w.runCheck(ctx, step, streams)
		})
	}
	if wasFirst {
		return result, err
	}
	return w.runCheck(ctx, step, streams)
}

func (w *workspace) Capture(ctx context.Context, capture executor.Capture) (executor.Change, error) {
	if w.source.Access != executor.Writable {
		return executor.Change{}, executor.ErrNoWork
	}
	return w.runner.executor.captureOrKeep(ctx, w.owner.dir, w.checkout.Worked(w.tree), w.unended, capture)
}

func (w *workspace) Close() error {
	for _, caches := range w.pinned {
		caches.close()
	}
	w.release()
	return nil
}
