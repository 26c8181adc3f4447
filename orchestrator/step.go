package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/docker/go-units"

	"aether/internal/checkout"
	"aether/internal/files"
	"aether/internal/tree"
	"aether/sandbox"
)

// step is one command in one sandbox.
type step struct {
	// Spec has the command, its own variables and its streams. WorkDir is a path from the root.
	sandbox.Spec
	// checkout is mounted as it is if it is writable, and under a throwaway layer if it is sealed.
	checkout  *checkout.Checkout
	timeout   time.Duration
	noSecrets bool
	noCache   bool // it holds the code of files that this step may not see
	// watch, if set, is called when the command starts. Until ended is closed, it may halt the command with a reason.
	watch func(halt func(reason string), ended <-chan struct{})
	// inspect, if set, sees the layers after the sandbox has ended. Either may be nil.
	inspect func(worktree, cache *sandbox.Layer) error
}

// outcome is how a step ended.
type outcome struct {
	code     int
	stopped  string // why aether stopped it, if it did
	timedOut bool
	duration time.Duration
}

func (o outcome) succeeded() bool { return o.code == 0 && o.stopped == "" }

// halted is why a step's watch has stopped it.
type halted string

func (h halted) Error() string { return string(h) }

var errTimeout = errors.New("timed out")

// runStep returns ctx's cause if that ends before the command does.
func (j *job) runStep(ctx context.Context, s step) (outcome, error) {
	backend, err := j.connection()
	if err != nil {
		return outcome{}, err
	}
	b, err := j.work.newBox(backend.engine)
	if err != nil {
		return outcome{}, err
	}
	spec, worktree, err := j.describe(s, b)
	if err != nil {
		return outcome{}, err
	}
	cache, mounted, err := j.tools.mount(&spec, b, !s.noCache)
	defer mounted.Close()
	if err != nil {
		return outcome{}, err
	}

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	started := time.Now()
	spec.OnStart = func() {
		if s.OnStart != nil {
			s.OnStart()
		}
		if s.watch != nil {
			s.watch(func(reason string) { stop(halted(reason)) }, running.Done())
		}
		if started = time.Now(); s.timeout > 0 {
			deadline := time.AfterFunc(s.timeout, func() { stop(errTimeout) })
			context.AfterFunc(running, func() { deadline.Stop() })
		}
	}
	exit, err := backend.Run(running, spec)
	if err != nil {
		_ = os.Remove(j.home.probeNote())
		return outcome{}, err // the box stays, for release to dismantle
	}
	result := j.explain(exit, exit.Cancelled && errors.Is(context.Cause(running), errTimeout), s.timeout)
	if reason, ok := errors.AsType[halted](context.Cause(running)); ok {
		result.stopped = string(reason)
	}
	result.duration = time.Since(started)
	if s.inspect != nil {
		err = s.inspect(worktree, cache)
	}
	_ = files.RemoveAll(string(b)) // release tries again, and reports
	return result, errors.Join(context.Cause(ctx), err)
}

func (j *job) describe(s step, b box) (spec sandbox.Spec, layer *sandbox.Layer, err error) {
	spec = s.Spec
	spec.Dir, spec.Image, spec.Seccomp, spec.Limits = b.sandboxDir(), j.tools.image, j.profile, j.settings.Limits
	spec.WorkDir = filepath.Join(j.place.Root, s.WorkDir)
	if spec.Env = slices.Concat(j.plainEnv, s.Env); !s.noSecrets {
		spec.Env = append(spec.Env, j.secretEnv...)
	}
	spec.Mounts = slices.Concat(readOnly(j.settings.Mounts), s.Mounts)
	worktree := sandbox.Mount{Kind: sandbox.Writable, Source: s.checkout.Worktree(), Target: j.place.Root}
	if s.checkout.Kind() == checkout.Sealed {
		if layer, err = sandbox.NewLayer(s.checkout.Worktree(), b.entry("worktree")); err != nil {
			return spec, nil, err
		}
		worktree = layer.At(j.place.Root)
	}
	spec.Mounts = append(spec.Mounts, worktree, s.checkout.Objects())
	return spec, layer, nil
}

// readOnly shows the host's files and folders at their own paths.
func readOnly(paths []string) (mounts []sandbox.Mount) {
	for _, path := range paths {
		mounts = append(mounts, sandbox.Mount{Kind: sandbox.ReadOnly, Source: path, Target: path})
	}
	return mounts
}

func (j *job) explain(exit sandbox.Exit, timedOut bool, timeout time.Duration) outcome {
	result := outcome{code: exit.Code}
	switch {
	case exit.Exceeded == sandbox.MemoryLimit:
		result.stopped = fmt.Sprintf("used more than its %s of memory (--memory)", units.BytesSize(float64(j.settings.Limits.Memory)))
	case exit.Exceeded == sandbox.DiskLimit:
		result.stopped = fmt.Sprintf("wrote more than %s, or most of the free disk", units.BytesSize(float64(j.settings.Limits.Disk)))
	case timedOut:
		result.stopped, result.timedOut = fmt.Sprintf("ran for longer than %s", timeout), true
	}
	return result
}

// seal returns the job's sealed checkout, holding t. No sandbox may still be using it for another tree.
func (j *job) seal(ctx context.Context, t *tree.Tree) (_ *checkout.Checkout, err error) {
	if j.sealed == nil {
		if j.sealed, err = j.project().pool().Take(checkout.Sealed, j.work.path, t.ID); err != nil {
			return nil, err
		}
	}
	if err := j.sealed.Sync(ctx, j.workspace.Store, t, j.mtimes(t)); err != nil {
		j.sealed = nil
		return nil, errors.Join(err, j.project().pool().Return(checkout.In(j.work.path, checkout.Sealed)))
	}
	return j.sealed, nil
}

// mtimes keeps make honest. A file of the baseline has the user's mtime. A changed one is
// newer than all of those, and the changed ones are in the order in which the agent wrote them.
func (j *job) mtimes(t *tree.Tree) checkout.MTimes {
	started, now := j.started.UnixNano(), time.Now()
	return func(file tree.File) int64 {
		if t.ID != j.baseline.ID {
			if old := j.baseline.File(file.Path); old == nil || old.ID != file.ID {
				return now.Add(time.Duration(j.order[storable(file.Path)]) * time.Microsecond).UnixNano()
			}
		}
		if mtime, ok := j.baseline.MTime(file); ok {
			return min(mtime, started)
		}
		return started
	}
}
