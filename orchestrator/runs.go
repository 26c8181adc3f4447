package orchestrator

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"aether/internal/problem"
	"aether/internal/state"
	"aether/internal/state/gc"
	"aether/orchestrator/run"
)

// Runs finds, reads and removes the runs that are recorded.
type Runs struct{ p *process }

// List returns runs in full, the newest first: those of the repository around dir, or all if dir is "".
// A task, an attempt or a review is found by way of its run.
func (s Runs) List(ctx context.Context, dir string, query run.Query) ([]*run.Run, error) {
	query.Whole = true
	return s.query(ctx, dir, query)
}

// Entries is List for a table. It is quick however many runs there are.
func (s Runs) Entries(ctx context.Context, dir string, query run.Query) ([]run.Entry, error) {
	db, err := s.p.state.DB(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.restrict(ctx, &query, dir); err != nil {
		return nil, err
	}
	entries, err := db.Runs.Entries(ctx, query)
	if err != nil {
		return nil, err
	}
	return entries, s.fillInParts(ctx, entries)
}

// fillInParts gives entries the parts of which the store knows only the number.
func (s Runs) fillInParts(ctx context.Context, entries []run.Entry) error {
	withParts := map[string]*run.Entry{}
	for i, entry := range entries {
		if len(entry.Parts) > 0 {
			withParts[entry.ID] = &entries[i]
			entries[i].Parts = nil // in case it has just been removed
		}
	}
	if len(withParts) == 0 {
		return nil
	}
	runs, err := s.query(ctx, "", run.Query{IDs: slices.Collect(maps.Keys(withParts))})
	for _, r := range runs {
		withParts[r.ID].Parts = r.Parts()
	}
	return err
}

// Get returns the run with exactly this id.
func (s Runs) Get(ctx context.Context, id string) (*run.Run, error) {
	db, err := s.p.state.DB(ctx)
	if err != nil {
		return nil, err
	}
	r, err := db.Runs.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return r, s.refreshParts(ctx, r)
}

// Ancestors returns the runs that led to one, the oldest first, as far back as they are kept.
func (s Runs) Ancestors(ctx context.Context, r *run.Run) (all []*run.Run, err error) {
	for r.Parent != "" {
		r, err = s.Get(ctx, r.Parent)
		if errors.Is(err, run.ErrRemoved) {
			break
		}
		if err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	slices.Reverse(all)
	return all, nil
}

// Find returns the run whose id starts with prefix, looking first in the repository around dir.
// If prefix is "", it returns that worktree's newest run.
func (s Runs) Find(ctx context.Context, dir, prefix string) (*run.Run, error) {
	if prefix == "" {
		return s.newest(ctx, dir)
	}
	query := run.Query{IDPrefix: strings.ToLower(prefix), Limit: 2}
	runs, err := s.query(ctx, dir, query)
	if err == nil && len(runs) == 0 {
		runs, err = s.query(ctx, "", query)
	}
	switch {
	case err != nil:
		return nil, err
	case len(runs) == 0:
		return nil, problem.New(problem.Usage, "%w %q", run.ErrNoSuchRun, prefix).Hint("see `aether ls`")
	case len(runs) > 1:
		return nil, problem.New(problem.Usage, "%q could be run %s or %s", prefix, runs[0].ID, runs[1].ID).
			Hint("give more of the id")
	}
	return runs[0], nil
}

func (s Runs) newest(ctx context.Context, dir string) (*run.Run, error) {
	query := run.Query{Whole: true, Limit: 1}
	if r, err := s.firstInWorktree(ctx, dir, query); r != nil || err != nil {
		return r, err
	}
	others, err := s.query(ctx, dir, query)
	if err != nil {
		return nil, err
	}
	if len(others) > 0 {
		return nil, problem.New(problem.Usage, "there is no run in this worktree yet").
			Hint("name one of another worktree's, such as %s; see `aether ls`", others[0].ID)
	}
	return nil, problem.New(problem.Usage, "there is no run in this repository yet").
		Hint("start one with `aether run \"PROMPT\"` or `aether run -- COMMAND`")
}

// NewestChange returns the newest run in the worktree around dir that is no plain verify, or else its newest of all.
func (s Runs) NewestChange(ctx context.Context, dir string) (*run.Run, error) {
	if r, err := s.firstInWorktree(ctx, dir, run.Query{Whole: true, Changes: true}); r != nil || err != nil {
		return r, err
	}
	return s.newest(ctx, dir)
}

// firstInWorktree returns the first run that a query picks among the own of the worktree around dir, or nil.
func (s Runs) firstInWorktree(ctx context.Context, dir string, query run.Query) (*run.Run, error) {
	place, err := state.Locate(dir)
	if err != nil {
		return nil, err
	}
	if _, err := s.p.state.Recognize(ctx, place.Root); err != nil {
		return nil, err
	}
	query.Repositories = []string{place.Root}
	query.Limit = 1
	runs, err := s.query(ctx, "", query)
	if len(runs) == 0 {
		return nil, err
	}
	return runs[0], nil
}

// LastApplied returns the run that was applied last, of those that still are, in the worktree around dir.
func (s Runs) LastApplied(ctx context.Context, dir string) (*run.Run, error) {
	r, err := s.firstInWorktree(ctx, dir, run.Query{Applied: true})
	if r == nil && err == nil {
		return nil, problem.New(problem.Usage, "no run is applied in this worktree").Hint("see `aether ls`")
	}
	return r, err
}

// Remove forgets a run and deletes its logs. What it applied stays, and can no longer be undone.
func (s Runs) Remove(ctx context.Context, r *run.Run) error { return gc.Remove(ctx, s.p.state, r) }

func (s Runs) query(ctx context.Context, dir string, query run.Query) ([]*run.Run, error) {
	db, err := s.p.state.DB(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.restrict(ctx, &query, dir); err != nil {
		return nil, err
	}
	runs, err := db.Runs.List(ctx, query)
	if err != nil {
		return nil, err
	}
	if err := s.refreshParts(ctx, runs...); err != nil {
		return nil, err
	}
	return runs, nil
}

// restrict keeps a query to the repository around dir, with all its worktrees, unless dir is "".
func (s Runs) restrict(ctx context.Context, query *run.Query, dir string) error {
	if dir == "" {
		return nil
	}
	place, err := state.Locate(dir)
	if err != nil {
		return err
	}
	query.Repositories, err = s.p.state.Recognize(ctx, place.Root)
	return err
}

// refreshParts brings the statuses of some runs' parts up to date.
// A part may have been applied, or have ended after its run was last saved.
func (s Runs) refreshParts(ctx context.Context, runs ...*run.Run) error {
	var parts []*run.Part
	var ids []string
	for _, r := range runs {
		for i, part := range r.Parts() {
			if part.ID != "" {
				parts = append(parts, &r.Parts()[i])
				ids = append(ids, part.ID)
			}
		}
	}
	if len(parts) == 0 {
		return nil
	}
	db, err := s.p.state.DB(ctx)
	if err != nil {
		return err
	}
	statuses, err := db.Runs.Statuses(ctx, ids)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if status, isStored := statuses[part.ID]; !isStored || status == part.Status {
			continue
		}
		current, err := db.Runs.Get(ctx, part.ID)
		if errors.Is(err, run.ErrRemoved) {
			continue
		}
		if err != nil {
			return err
		}
		part.Status = current.Status
		part.Note = current.Trouble()
	}
	return nil
}
