package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"aether/internal/config"
	"aether/internal/pattern"
	"aether/internal/problem"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
	"aether/orchestrator/run"
)

// piece is as much of a run's change as one apply lands: the step from one tree to another.
type piece struct{ from, to *tree.Tree }

// pieceFor returns what was asked for, as a step to merge into onto. Landed is the baseline with the parts
// that onto was given before. Those stay out of the step, so that edits to them since do not conflict.
func (l *landing) pieceFor(ctx context.Context, onto *tree.Tree, landed tree.ID) (p piece, err error) {
	r, trees := l.run, l.op.workspace.Store
	baseline, candidate, err := loadBoth(ctx, trees, r.Baseline, r.Candidate)
	if err != nil {
		return p, err
	}
	if len(l.asked.Hunks) > 0 {
		return l.pieceOfHunks(ctx, candidate)
	}
	p = piece{from: baseline, to: candidate}
	if landed != r.Candidate && landed != r.Baseline {
		had, err := trees.Load(ctx, landed)
		if err != nil {
			return p, err
		}
		p.from = withoutReverted(baseline, had, onto)
		if err := trees.Save(ctx, p.from, had); err != nil {
			return p, err
		}
	}
	if len(l.asked.Paths) == 0 {
		return p, nil
	}
	wanted, err := changedPaths(r, l.op.place, l.asked.Paths)
	if err != nil {
		return p, err
	}
	p.to = onlyAt(withWholeMoves(wanted, r.Files), p.from, candidate)
	return p, trees.Save(ctx, p.to, p.from)
}

// withoutReverted returns landed without the files that are back at the baseline in now, as after `git checkout .`.
func withoutReverted(baseline, landed, now *tree.Tree) *tree.Tree {
	return landed.With(slices.DeleteFunc(tree.Diff(landed, baseline), func(back tree.Change) bool {
		file := now.File(back.Path)
		if file == nil || back.New == nil {
			return file != back.New
		}
		return *file != *back.New
	}))
}

// withWholeMoves returns a test for the wanted paths. A file that only moves is wanted at both its paths, or at neither.
func withWholeMoves(wanted pattern.Set, files []run.File) func(path string) bool {
	isOtherHalf := map[string]bool{}
	for _, file := range files {
		if file.SameAs != "" && wanted.Match(run.UnquotePath(file.Path)) {
			isOtherHalf[run.UnquotePath(file.SameAs)] = true
		}
	}
	return func(path string) bool { return isOtherHalf[path] || wanted.Match(path) }
}

// onlyAt returns from with that part of the change to another tree which is at the wanted paths.
func onlyAt(isWanted func(path string) bool, from, to *tree.Tree) *tree.Tree {
	return from.With(slices.DeleteFunc(tree.Diff(from, to), func(change tree.Change) bool {
		return !isWanted(change.Path)
	}))
}

func (l *landing) pieceOfHunks(ctx context.Context, candidate *tree.Tree) (p piece, err error) {
	trees := l.op.workspace.Store
	if p.from, err = trees.Load(ctx, l.run.InFiles()); err != nil {
		return p, err
	}
	picks := map[string]snapshot.Pick{}
	for _, hunk := range l.asked.Hunks {
		path := run.UnquotePath(hunk.Path)
		pick := picks[path]
		picks[path] = snapshot.Pick{Edits: append(pick.Edits, hunk.Edits...), Rest: pick.Rest || len(hunk.Edits) == 0}
	}
	p.to, err = trees.WithPicks(ctx, p.from, candidate, picks)
	if errors.Is(err, snapshot.ErrNoSuchHunk) {
		return p, problem.New(problem.Usage, "%w", err).Hint("pick them with `aether apply %s -p`", l.run.ID)
	}
	return p, err
}

// parsePaths reads paths that were typed at a place. As in git, each is a name first, and a pattern too if it can be.
func parsePaths(place config.Place, typed ...string) (set pattern.Set, err error) {
	for _, text := range typed {
		name, nameErr := place.Pattern(pattern.Literal(text))
		glob, globErr := place.Pattern(text)
		if nameErr != nil && globErr != nil {
			return nil, problem.New(problem.Usage, "%w", globErr).Hint("`aether diff --stat` lists the change's files")
		}
		set = append(set, cmp.Or(name, glob), cmp.Or(glob, name))
	}
	return set, nil
}

// changedPaths is parsePaths, but refuses a path at which the run changes nothing: that is likely a typo.
func changedPaths(r *run.Run, place config.Place, typed []string) (all pattern.Set, err error) {
	for _, text := range typed {
		set, err := parsePaths(place, text)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(r.Files, func(file run.File) bool { return set.Match(run.UnquotePath(file.Path)) }) {
			return nil, problem.New(problem.Usage, "it changes nothing at %q", text).
				Hint("`aether diff %s --stat` lists its files, from the root; a path here starts at your folder", r.ID)
		}
		all = append(all, set...)
	}
	return all, nil
}
