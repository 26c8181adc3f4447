package pipeline

import (
	"context"
	"slices"

	"aether/internal/pattern"
	"aether/internal/phrase"
	"aether/internal/problem"
	"aether/internal/repo/tree"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
	"aether/orchestrator/verify"
)

// Trees is the store of a repository's trees.
type Trees interface {
	Load(ctx context.Context, id tree.ID) (*tree.Tree, error)
	// Save stores a tree whose files are in the store already, as is the tree like, or else have one of these contents.
	Save(ctx context.Context, t, like *tree.Tree, contents ...[]byte) error
	LineCounts(ctx context.Context, from, to tree.ID) (map[string]tree.LineCount, error)
}

// Changes records in runs how their trees differ from one baseline.
type Changes struct {
	Trees    Trees
	Baseline *tree.Tree
}

// Record gives a run its candidate, and the list of its files with the lines that each gains and loses.
func (c Changes) Record(ctx context.Context, r *run.Run, candidate *tree.Tree, order run.Order) error {
	c.list(r, candidate, order)
	return c.CountLines(ctx, r)
}

func (c Changes) list(r *run.Run, candidate *tree.Tree, order run.Order) {
	r.Candidate = candidate.ID
	r.Files = run.FilesOf(tree.Diff(c.Baseline, candidate), order)
}

// CountLines gives a run's files their counts of lines, unless they have them.
func (c Changes) CountLines(ctx context.Context, r *run.Run) error {
	if len(r.Files) == 0 || slices.ContainsFunc(r.Files, run.File.HasLineCounts) {
		return nil
	}
	counts, err := c.Trees.LineCounts(ctx, c.Baseline.ID, r.Candidate)
	run.SetLineCounts(r.Files, counts)
	return err
}

// RecordCapture is Record for what a run's agent has left, but leaves it to the caller to call CountLines.
// What the agent wrote comes after what the run had before.
func (c Changes) RecordCapture(ctx context.Context, r *run.Run, change executor.Change) (verify.Candidate, error) {
	candidate := verify.Candidate{Violations: change.Violations}
	if change.Kept {
		r.KeptBy, r.Candidate, r.Files = r.ID, tree.ID{}, nil
	}
	if change.Tree.IsZero() {
		return candidate, nil
	}
	var err error
	if candidate.Tree, err = c.Trees.Load(ctx, change.Tree); err != nil {
		return candidate, err
	}
	candidate.Order = run.OrderOf(r.Files).Then(change.Order)
	r.LeftBehind = run.PathsOf(change.LeftBehind)
	r.MayBeIncomplete = change.MayBeIncomplete
	c.list(r, candidate.Tree, candidate.Order)
	return candidate, c.AddIgnored(ctx, r, change.Ignored)
}

// AddIgnored puts a stored tree of ignored files, which may be zero, over those that the run has already.
func (c Changes) AddIgnored(ctx context.Context, r *run.Run, id tree.ID) error {
	if id.IsZero() {
		return nil
	}
	all, err := c.Trees.Load(ctx, id)
	if err != nil {
		return err
	}
	if !r.Ignored.IsZero() {
		earlier, err := c.Trees.Load(ctx, r.Ignored)
		if err != nil {
			return err
		}
		all = all.Adding(earlier, pattern.Everything.Match)
		if err := c.Trees.Save(ctx, all, earlier); err != nil {
			return err
		}
	}
	setIgnored(r, all)
	return nil
}

// TakeIgnored moves the run's ignored files that keep covers into a candidate, and returns that.
func (c Changes) TakeIgnored(ctx context.Context, r *run.Run, candidate *tree.Tree, keep pattern.Set) (*tree.Tree, error) {
	ignored, err := c.Trees.Load(ctx, r.Ignored)
	if err != nil {
		return nil, err
	}
	for _, wanted := range keep {
		if candidate.Adding(ignored, pattern.Set{wanted}.Match).ID == candidate.ID {
			const reason = "--keep: %s matches none of the ignored files that run %s has kept"
			return nil, problem.New(problem.Usage, reason, wanted, r.Parent).
				Hint("they are %s", phrase.FewOf(r.IgnoredFiles.First, r.IgnoredFiles.Count))
		}
	}
	whole := candidate.Adding(ignored, keep.Match)
	rest := tree.New(nil).Adding(ignored, func(path string) bool { return !keep.Match(path) })
	setIgnored(r, rest)
	if err := c.Trees.Save(ctx, rest, ignored); err != nil {
		return nil, err
	}
	return whole, c.Trees.Save(ctx, whole, candidate)
}

func setIgnored(r *run.Run, ignored *tree.Tree) {
	r.Ignored, r.IgnoredFiles = tree.ID{}, run.Paths{}
	if len(ignored.Files) == 0 {
		return
	}
	paths := make([]string, len(ignored.Files))
	for i, file := range ignored.Files {
		paths[i] = run.QuotePath(file.Path)
	}
	r.Ignored, r.IgnoredFiles = ignored.ID, run.PathsOf(paths)
}
