package orchestrator

import (
	"cmp"
	"context"
	"errors"

	"aether/internal/pattern"
	"aether/internal/secrets"
	"aether/internal/state"
	"aether/internal/state/store"
	"aether/orchestrator/executor"
	"aether/orchestrator/executor/local"
	"aether/orchestrator/pipeline"
	"aether/orchestrator/run"
)

// recoverOrphans saves the work of runs whose process has died, and frees what dead processes held.
func recoverOrphans(ctx context.Context, p *process) {
	for dir := range p.home.Orphans() {
		if err := recoverRuns(ctx, p, dir.Owner()); err != nil {
			p.progress.Notef("cannot yet recover the work of an aether process that died: %v", err)
			dir.Unlock()
			continue
		}
		_ = releaseWorkDir(ctx, p, dir) // an engine may be away for long, and every command tries again
	}
}

// releaseWorkDir frees what a work folder holds, removes it and unlocks it.
func releaseWorkDir(ctx context.Context, p *process, dir *state.WorkDir) error {
	defer dir.Unlock()
	if err := local.Release(ctx, p.home.Project(dir.Root()), dir.Path); err != nil {
		return err
	}
	return dir.Remove()
}

// recoverRuns ends the runs that a dead owner had started, or was to start.
func recoverRuns(ctx context.Context, p *process, owner string) error {
	db, err := p.state.DB(ctx)
	if err != nil {
		return err
	}
	db = db.WithoutKey()
	runs, err := db.Runs.OwnedBy(ctx, owner)
	for _, r := range runs {
		if r.Status.IsPending() {
			err = errors.Join(err, withdraw(ctx, db, r, run.ErrOrphaned.Error()))
		} else {
			err = errors.Join(err, recoverRun(ctx, p, db, r, owner))
		}
	}
	return err
}

// withdraw ends a run that has not started.
func withdraw(ctx context.Context, db *store.Store, r *run.Run, reason string) error {
	from := r.Status
	r.Status, r.Error = run.Interrupted, reason
	return db.Queue.Advance(ctx, r, from)
}

func recoverRun(ctx context.Context, p *process, db *store.Store, r *run.Run, owner string) error {
	settings, err := db.Runs.Settings(ctx, r.ID)
	if err != nil {
		return err
	}
	if err := recoverChange(ctx, p, r, settings, owner); err != nil {
		return err
	}
	_ = r.Finish("", run.ErrOrphaned) // the run's record says so
	Receipts{p}.sign(r, settings)
	return db.Runs.Save(ctx, r)
}

// recoverChange records in a run what its agent had left, if one had started.
func recoverChange(ctx context.Context, p *process, r *run.Run, settings run.Settings, owner string) error {
	repository, err := p.state.OpenRepository(ctx, r.Repository)
	if err != nil {
		return err
	}
	defer repository.Close()
	e := local.New(local.Config{Home: p.home, Repository: repository, Progress: p.progress})
	defer e.Close()
	capture := captureOf(r, settings.Hiding, knownSecrets(nil))
	if settings.SecretEnv != nil { // their values died with the process, so any ignored file could hold one
		capture.Hiding = run.Hiding{Hide: pattern.Everything}
	}
	change, err := e.Recover(ctx, owner, capture)
	if errors.Is(err, executor.ErrNoWork) {
		return nil
	}
	// Files that cannot be read are kept with the run, which is all that can be done for them here.
	if err != nil && !change.Kept {
		return err
	}
	changes := pipeline.Changes{Trees: repository.Workspace.Store}
	if !change.Kept {
		if changes.Baseline, err = changes.Trees.Load(ctx, r.Baseline); err != nil {
			return err
		}
	}
	_, err = changes.RecordCapture(ctx, r, change)
	return errors.Join(err, changes.CountLines(ctx, r))
}

// captureOf says how to read what a recorded run's agent has left.
func captureOf(r *run.Run, hiding run.Hiding, known secrets.Values) executor.Capture {
	return executor.Capture{
		Run:     r.ID,
		Start:   cmp.Or(r.Start, r.Baseline),
		View:    cmp.Or(r.View, r.Baseline),
		Hiding:  hiding,
		Secrets: known,
	}
}
