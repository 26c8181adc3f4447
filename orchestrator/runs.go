package orchestrator

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"aether/internal/files"
	"aether/internal/problem"
	"aether/internal/runlog"
	"aether/internal/store"
)

// List returns runs, the newest first: those of the repository around dir, or all if dir is "".
// A task, an attempt or a review is found by way of its run. A limit of 0 is none.
func (o *Orchestrator) List(ctx context.Context, dir string, limit int) ([]*Run, error) {
	return o.query(ctx, dir, store.Query{Limit: limit, Whole: true})
}

func (o *Orchestrator) query(ctx context.Context, dir string, query store.Query) ([]*Run, error) {
	if dir != "" {
		place, err := locate(dir)
		if err != nil {
			return nil, err
		}
		query.Repository = place.Root
	}
	db, err := o.store(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := db.Runs(ctx, query)
	for i := 0; i < len(runs) && err == nil; i++ {
		err = o.refreshParts(ctx, runs[i])
	}
	return runs, err
}

// refreshParts has a run's parts say how they stand now: one may have been applied, or have outlived the run's last save.
func (o *Orchestrator) refreshParts(ctx context.Context, run *Run) error {
	for i, part := range run.Parts() {
		if part.ID == "" {
			continue
		}
		current, err := o.db.Get(ctx, part.ID)
		if err != nil && !errors.Is(err, store.ErrRemoved) {
			return err
		} else if err == nil && current.Status != part.Status {
			run.Parts()[i].Status, run.Parts()[i].Note = current.Status, troubleOf(current)
		}
	}
	return nil
}

// Find returns the run whose id starts with prefix, looking first in the repository around dir.
// If prefix is "", it returns that repository's newest run.
func (o *Orchestrator) Find(ctx context.Context, dir, prefix string) (*Run, error) {
	query := store.Query{IDPrefix: strings.ToLower(prefix), Limit: 2, Whole: prefix == ""}
	runs, err := o.query(ctx, dir, query)
	if err == nil && len(runs) == 0 && prefix != "" {
		runs, err = o.query(ctx, "", query)
	}
	switch {
	case err != nil:
		return nil, err
	case len(runs) == 0 && prefix == "":
		return nil, problem.New(problem.Usage, "there is no run in this repository yet").Hint("start one with `aether run \"PROMPT\"` or `aether run -- COMMAND`")
	case len(runs) == 0:
		return nil, problem.New(problem.Usage, "there is no run %q", prefix).Hint("see `aether ls`")
	case len(runs) > 1 && prefix != "":
		return nil, problem.New(problem.Usage, "%q could be run %s or %s", prefix, runs[0].ID, runs[1].ID).Hint("give more of the id")
	}
	return runs[0], nil
}

// LastApplied returns the run that was applied last, of those that still are, in the repository around dir.
func (o *Orchestrator) LastApplied(ctx context.Context, dir string) (*Run, error) {
	runs, err := o.query(ctx, dir, store.Query{Applied: true, Limit: 1})
	if err != nil {
		return nil, err
	} else if len(runs) == 0 {
		return nil, problem.New(problem.Usage, "no run is applied in this repository").Hint("see `aether ls`")
	}
	return runs[0], nil
}

// Diff writes a run's change, or that to some paths: as a patch that `git apply` takes or, for reading, with renames found and no binary content.
func (o *Orchestrator) Diff(ctx context.Context, run *Run, forReading bool, paths []string, to io.Writer) error {
	if err := HasChange(run); err != nil {
		return err
	}
	workspace, inUse, err := o.home.workspace(ctx, run.Repository)
	if err != nil {
		return err
	}
	defer inUse.Close()
	return workspace.Store.Diff(ctx, run.Baseline, run.Candidate, forReading, paths, to)
}

// HasChange returns nil if a run's change is known, even if it is empty, and otherwise why not.
func HasChange(run *Run) error {
	switch {
	case !run.Candidate.IsZero():
		return nil
	case run.KeptBy != "":
		return problem.New(problem.Usage, "the change of run %s was never read: it is too large, or reading it failed", run.ID).
			Hint("leave out what is in the way with `aether verify %s --drop PATH`", run.ID)
	}
	return problem.New(problem.Usage, "run %s is %s, and has no change", run.ID, run.Status).Hint("see `aether logs %s`", run.ID)
}

// LogVisitor receives a run's logs, one after the other.
type LogVisitor = runlog.Visitor

// Logs passes on what a run's agent and checks printed. With follow, it goes on until the run has ended.
func (o *Orchestrator) Logs(ctx context.Context, run *Run, follow bool, to LogVisitor) error {
	var more func() bool
	if follow {
		work, err := o.workFolderOf(ctx, run)
		if err != nil {
			return err
		}
		more = func() bool { return work != "" && files.IsLocked(work) }
	}
	for shown := map[string]bool{}; run.Parts() != nil; {
		going := more != nil && more()
		current, err := o.db.Get(ctx, run.ID)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(current.Parts(), func(part store.Part) bool { return part.ID != "" && !shown[part.ID] }); i >= 0 {
			part := current.Parts()[i]
			shown[part.ID] = true
			if err := o.logsOfPart(ctx, part.ID, follow, to); err != nil {
				return err
			}
		} else if !going || !slices.ContainsFunc(current.Parts(), func(part store.Part) bool { return part.Status == store.Waiting }) {
			break
		} else if err := runlog.Pause(ctx); err != nil {
			return err
		}
	}
	if err := runlog.Read(ctx, o.home.logs(run.ID), more, to); err != nil {
		return err
	}
	current, err := o.db.Get(ctx, run.ID)
	if err != nil || current.Review == nil || current.Review.Run == "" {
		return err
	}
	return o.logsOfPart(ctx, current.Review.Run, false, to)
}

func (o *Orchestrator) logsOfPart(ctx context.Context, id string, follow bool, to LogVisitor) error {
	part, err := o.db.Get(ctx, id)
	if errors.Is(err, store.ErrRemoved) {
		return nil
	} else if err != nil {
		return err
	}
	return o.Logs(ctx, part, follow, partLogs{to, part.Part})
}

type partLogs struct {
	LogVisitor
	name string
}

func (l partLogs) Begin(step string) error { return l.LogVisitor.Begin(l.name + ": " + step) }

// LogExcerpt returns the end of one of a run's logs, by the name that the run gives it.
func (o *Orchestrator) LogExcerpt(run *Run, log string, lines int) ([]string, error) {
	excerpt, err := runlog.Excerpt(o.home.logs(run.ID), log, lines)
	if errors.Is(err, fs.ErrNotExist) && run.Leader != "" {
		return runlog.Excerpt(o.home.logs(run.Leader), log, lines)
	}
	return excerpt, err
}

// workFolderOf returns "" for a run that is not running.
func (o *Orchestrator) workFolderOf(ctx context.Context, run *Run) (string, error) {
	db, err := o.store(ctx)
	if err != nil {
		return "", err
	}
	owners, err := db.Owners(ctx)
	for owner, id := range owners {
		if id == run.ID {
			return filepath.Join(o.home.work(), owner), nil
		}
	}
	return "", err
}

// Stop interrupts a run, if it is running, and returns it once its work has been saved.
func (o *Orchestrator) Stop(ctx context.Context, run *Run) (*Run, error) {
	work, err := o.workFolderOf(ctx, run)
	if err == nil && work != "" {
		err = requestStop(ctx, work)
	}
	if err != nil {
		return nil, err
	}
	o.recoverWork(ctx) // in case its owner has died since Open
	return o.db.Get(ctx, run.ID)
}

// Remove forgets a run and deletes its logs. What it applied stays, and can no longer be undone.
func (o *Orchestrator) Remove(ctx context.Context, run *Run) error {
	run, lock, err := o.lockRun(ctx, run)
	if err != nil {
		return err
	}
	defer lock.Close()
	if run.Status == store.Running {
		if work, err := o.workFolderOf(ctx, run); err != nil || files.IsLocked(work) {
			return errors.Join(err, problem.New(problem.Usage, "run %s is still running", run.ID).Hint("stop it first with `aether stop %s`", run.ID))
		}
	}
	return o.forgetWithParts(ctx, run)
}

// forgetWithParts leaves a part that is applied, since undo needs it, and a task that another run of the plan has too.
func (o *Orchestrator) forgetWithParts(ctx context.Context, run *Run) error {
	parts, err := o.db.Runs(ctx, store.Query{Repository: run.Repository, PartOf: run.ID})
	if err == nil && run.Tasks != nil {
		parts, err = o.ownTasks(ctx, run, parts)
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		if parts[i].Status != store.Applied && parts[i].Status != store.Running {
			err = o.forgetWithParts(ctx, parts[i])
		}
	}
	if err != nil {
		return err
	}
	return o.forget(ctx, run)
}

// ownTasks adds to a plan's parts those that it took over, and leaves out those that it shares.
func (o *Orchestrator) ownTasks(ctx context.Context, run *Run, parts []*Run) ([]*Run, error) {
	for _, task := range run.Tasks {
		if task.ID == "" {
			continue
		} else if part, err := o.db.Get(ctx, task.ID); err == nil && part.PartOf != run.ID {
			parts = append(parts, part)
		}
	}
	plans, err := o.db.Runs(ctx, store.Query{Repository: run.Repository, Kind: store.KindPlan})
	return slices.DeleteFunc(parts, func(part *Run) bool {
		return slices.ContainsFunc(plans, func(other *Run) bool {
			return other.ID != run.ID && slices.ContainsFunc(other.Tasks, func(task store.Part) bool { return task.ID == part.ID })
		})
	}), err
}

// forget needs the run's lock.
func (o *Orchestrator) forget(ctx context.Context, run *Run) error {
	// A journal is settled by the run's record, so that must happen while there is one.
	settled, err := o.lockTree(ctx, o.home.project(run.Repository), files.Shared)
	if err != nil {
		return err
	}
	defer settled.Close()
	if err := o.removeFiles(ctx, run); err != nil {
		return err
	}
	return o.db.Delete(ctx, run.ID)
}

// removeFiles leaves a kept checkout for as long as another run that was judged from it remains.
func (o *Orchestrator) removeFiles(ctx context.Context, run *Run) error {
	if run.KeptBy == "" {
		return files.RemoveAll(o.home.run(run.ID))
	}
	others, err := o.db.Runs(ctx, store.Query{Repository: run.Repository})
	if err != nil {
		return err
	} else if slices.ContainsFunc(others, func(other *Run) bool { return other.KeptBy == run.KeptBy && other.ID != run.ID }) {
		return errors.Join(files.RemoveAll(o.home.logs(run.ID)), files.RemoveAll(o.home.agentHome(run.ID)))
	}
	return errors.Join(files.RemoveAll(o.home.run(run.KeptBy)), files.RemoveAll(o.home.run(run.ID)))
}
