package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
	"aether/orchestrator/run"
)

// Diff writes a run's change, or only that to some paths, as a patch that `git apply` takes.
// With forReading, it finds renames and leaves out binary content.
func (s Runs) Diff(ctx context.Context, r *run.Run, forReading bool, paths []string, to io.Writer) error {
	if err := r.HasChange(); err != nil {
		return err
	}
	repository, err := s.p.state.OpenRepository(ctx, r.Repository)
	if err != nil {
		return err
	}
	defer repository.Close()
	var unquoted []string
	for _, path := range paths {
		unquoted = append(unquoted, run.UnquotePath(path))
	}
	trees := repository.Workspace.Store
	err = trees.Diff(ctx, r.Baseline, r.Candidate, forReading, unquoted, to)
	return trees.Explain(ctx, err, r.Baseline, r.Candidate)
}

// ErrLongDiff says that a change is too large to be read whole.
var ErrLongDiff = errors.New("the change is too large to review")

// ShortDiff returns a run's change for reading, if that takes at most limit bytes.
func (s Runs) ShortDiff(ctx context.Context, r *run.Run, limit int) (string, error) {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(s.Diff(ctx, r, true, nil, writer)) }()
	diff, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if len(diff) > limit {
		return "", fmt.Errorf("%w: it is over %d KiB as a patch", ErrLongDiff, limit>>10)
	}
	return string(diff), err
}

// Narrow returns a copy of a run that has only some of its change, to be read: that at some paths typed in dir, and
// with last, only what it added to the work that it followed up.
func (s Runs) Narrow(ctx context.Context, r *run.Run, dir string, paths []string, last bool) (*run.Run, error) {
	if err := r.HasChange(); err != nil || len(paths) == 0 && !last {
		return r, err
	}
	place, err := s.p.state.LocateIn(ctx, r, cmp.Or(dir, r.Repository))
	if err != nil {
		return nil, err
	}
	wanted, err := parsePaths(place, paths...)
	if err != nil {
		return nil, err
	}
	repository, err := s.p.state.OpenRepository(ctx, r.Repository)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	narrow := *r
	if last {
		narrow.Baseline, _ = r.StartOf(run.ExtentOwn)
	}
	trees := repository.Workspace.Store
	from, to, err := loadBoth(ctx, trees, narrow.Baseline, r.Candidate)
	if err != nil {
		return nil, err
	}
	if wanted != nil {
		to = onlyAt(withWholeMoves(wanted, r.Files), from, to)
		if err := trees.Save(ctx, to, from); err != nil {
			return nil, err
		}
	}
	narrow.Candidate = to.ID
	counts, err := trees.LineCounts(ctx, from.ID, to.ID)
	narrow.Files = run.FilesOf(tree.Diff(from, to), run.OrderOf(r.Files))
	run.SetLineCounts(narrow.Files, counts)
	return &narrow, err
}

// loadBoth reads the two ends of a change.
func loadBoth(ctx context.Context, trees snapshot.Store, fromID, toID tree.ID) (from, to *tree.Tree, err error) {
	if from, err = trees.Load(ctx, fromID); err != nil {
		return nil, nil, err
	}
	to, err = trees.Load(ctx, toID)
	return from, to, err
}
