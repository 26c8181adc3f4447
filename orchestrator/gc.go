package orchestrator

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"aether/internal/config"
	"aether/internal/files"
	"aether/internal/phrase"
	"aether/internal/report"
	"aether/internal/store"
)

// Collection is what gc has removed, or would.
type Collection = report.Collection

// Limits are flags for GC, as typed. One that is "" comes from the user's settings, or is the default.
type Limits struct{ OlderThan, MaxSize string }

// collector is one pass of gc.
type collector struct {
	*Orchestrator
	config.Retention
	Collection
	now         time.Time
	trash       string
	gone, inUse map[string]bool // spares by path, and projects by key
}

// GC removes old runs, what can be rebuilt, and what dead processes have left in the engines.
// It keeps every run that is running, that holds work which is neither applied nor old, or that was applied lately.
func (o *Orchestrator) GC(ctx context.Context, limits Limits, dryRun bool) (Collection, error) {
	user, err := o.readUserSettings()
	if err != nil {
		return Collection{}, err
	}
	retention, err := user.Retention.With(limits.OlderThan, limits.MaxSize)
	if err != nil {
		return Collection{}, err
	}
	if err := os.MkdirAll(o.home.trash(), 0o700); err != nil {
		return Collection{}, err
	}
	lock, err := files.Lock(ctx, o.home.trash(), files.Exclusive)
	if err != nil {
		return Collection{}, err
	}
	defer lock.Close()
	c := &collector{
		Orchestrator: o, Retention: retention, Collection: Collection{DryRun: dryRun},
		now: time.Now(), trash: o.home.trash(), gone: map[string]bool{}, inUse: map[string]bool{},
	}
	err = c.collect(ctx)
	return c.Collection, err
}

// tidyInterval is how often a run is followed by a pass of gc.
const tidyInterval = 24 * time.Hour

// Tidy makes the automatic pass, if that is due. It only tells of trouble.
func (o *Orchestrator) Tidy(ctx context.Context) {
	last, err := os.Stat(o.home.tidyNote())
	if err == nil && time.Since(last.ModTime()) < tidyInterval || ctx.Err() != nil {
		return
	}
	// Noted first: processes that end together make one pass, and one that fails is not repeated after every run.
	if os.WriteFile(o.home.tidyNote(), []byte(time.Now().Format(time.RFC3339)), 0o600) != nil || last == nil {
		return
	} else if user, err := o.readUserSettings(); err != nil || user.Retention.Manual {
		return
	}
	collected, err := o.GC(ctx, Limits{}, false)
	if err != nil && ctx.Err() == nil {
		o.notef("the daily `aether gc` failed: %v", err)
	} else if len(collected.Runs) > 0 {
		o.notef("removed %s; see `aether gc --help`", phrase.Count(len(collected.Runs), "old run"))
	}
}

func (c *collector) collect(ctx context.Context) error {
	db, err := c.store(ctx)
	if err != nil {
		return err
	}
	c.Before = diskUsage(c.home.state)
	c.After = c.Before
	failures := errors.Join(c.emptyTrash(), c.sweepEngines(ctx))
	// The folders are listed first: a run has its record before it has a folder.
	folders, _ := os.ReadDir(c.home.run(".")) // there may have been no run yet
	runs, err := db.Runs(ctx, store.Query{})
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if !slices.ContainsFunc(runs, func(run *Run) bool { return run.ID == folder.Name() || run.KeptBy == folder.Name() }) {
			failures = errors.Join(failures, c.discard(c.home.run(folder.Name())))
		}
	}
	slices.Reverse(runs)
	for _, run := range runs {
		failures = errors.Join(failures, c.removeRun(ctx, run, c.isOld))
	}
	failures = errors.Join(failures, c.removeImages(ctx), c.tidyProjects(ctx))
	if c.After > c.MaxSize {
		removed := len(c.Runs)
		for i := 0; i < len(runs) && c.After > c.MaxSize; i++ {
			failures = errors.Join(failures, c.removeRun(ctx, runs[i], c.isSpent))
		}
		if len(c.Runs) > removed {
			failures = errors.Join(failures, c.tidyProjects(ctx))
		}
	}
	if !c.DryRun {
		c.After = diskUsage(c.home.state)
	}
	c.OverSize = c.After > c.MaxSize
	return errors.Join(context.Cause(ctx), failures)
}

func (c *collector) age(run *Run) time.Duration {
	return c.now.Sub(slices.MaxFunc([]time.Time{run.StartedAt.Add(time.Duration(run.DurationMS) * time.Millisecond), run.WrittenAt}, time.Time.Compare))
}

func (c *collector) isNeeded(run *Run) bool {
	return run.Status.IsLive() || run.Status == store.Applied && c.age(run) < config.UndoWindow
}

func (c *collector) isOld(run *Run) bool { return !c.isNeeded(run) && c.age(run) > c.OlderThan }

// isSpent reports whether a run holds no work that the user does not have.
func (c *collector) isSpent(run *Run) bool {
	return !c.isNeeded(run) && (run.Status == store.Applied || len(run.Files) == 0 && run.KeptBy == "" && run.PartOf == "")
}

// removeRun asks again once it has the run's lock, since the run may have been applied meanwhile.
func (c *collector) removeRun(ctx context.Context, run *Run, may func(*Run) bool) error {
	if !may(run) || slices.Contains(c.Runs, run.ID) || ctx.Err() != nil {
		return nil
	}
	size := diskUsage(c.home.run(run.ID))
	if !c.DryRun {
		// An apply may be verifying for an hour. The next pass will do.
		waiting, stop := context.WithTimeout(ctx, 5*time.Second)
		defer stop()
		if slices.Contains(c.Busy, run.Repository) {
			return nil
		}
		current, lock, err := c.lockRun(waiting, run)
		if errors.Is(err, files.ErrLocked) {
			c.Busy = append(c.Busy, run.Repository)
			return nil
		} else if errors.Is(err, store.ErrRemoved) {
			return nil
		} else if err != nil {
			return err
		}
		defer lock.Close()
		if !may(current) {
			return nil
		} else if err := c.forget(ctx, current); err != nil {
			return err
		}
	}
	c.Runs, c.After = append(c.Runs, run.ID), c.After-size
	return nil
}

// removeImages removes those that have lost their name, once no run can be judged on them again.
func (c *collector) removeImages(ctx context.Context) error {
	used, err := c.db.ImageIDs(ctx)
	if err != nil {
		return err
	} else if !c.DryRun {
		err = c.home.images().Sweep()
	}
	for _, image := range c.home.images().List() {
		if image.Name == "" && !slices.Contains(used, image.ID) && c.now.Sub(image.Added) > c.OlderThan {
			if !c.DryRun {
				if _, inUse := c.RemoveImage(image.ID); inUse != nil {
					continue
				}
			}
			c.RemovedImages, c.After = append(c.RemovedImages, image.ID), c.After-image.Size
		}
	}
	return err
}

// discard moves a file or a folder to the trash first, so that a crash leaves nothing half removed where it would be used.
func (c *collector) discard(path string) error {
	if c.DryRun {
		return nil
	}
	if err := os.Rename(path, filepath.Join(c.trash, rand.Text())); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return c.emptyTrash()
}

func (c *collector) emptyTrash() (err error) {
	entries, _ := os.ReadDir(c.trash) // it is open and locked, so it can be read
	for i := 0; i < len(entries) && !c.DryRun; i++ {
		err = errors.Join(err, files.RemoveAll(filepath.Join(c.trash, entries[i].Name())))
	}
	return err
}

// diskUsage counts a file with several links once.
func diskUsage(root string) (total int64) {
	seen := map[uint64]bool{}
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error { // others are at work in it, so entries come and go
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil && !seen[stat.Ino] {
			if total += stat.Blocks * 512; stat.Nlink > 1 {
				seen[stat.Ino] = true
			}
		}
		return nil
	})
	return total
}
