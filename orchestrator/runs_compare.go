package orchestrator

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"aether/internal/problem"
	"aether/internal/repo/git"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
	"aether/orchestrator/run"
)

// Compare lists the files of some of a run's change, or of that so far if it is running.
func (s Runs) Compare(ctx context.Context, r *run.Run, extent run.Extent) (*run.Comparison, error) {
	r, leftOut, err := s.soFar(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := r.HasChange(); err != nil {
		return nil, err
	}
	from, ok := r.StartOf(extent)
	if !ok {
		return nil, problem.New(problem.Usage, "there is no extent %.40q", extent).Hint("give whole, own, unapplied or rest")
	}
	repository, err := s.p.state.OpenRepository(ctx, r.Repository)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	trees := repository.Workspace.Store
	if extent == run.ExtentRest {
		db, err := s.p.state.DB(ctx)
		if err != nil {
			return nil, err
		}
		if from, err = landedTree(ctx, db, trees, r); err != nil {
			return nil, err
		}
	}
	files, err := compareFiles(ctx, trees, r, from)
	if err != nil {
		return nil, trees.Explain(ctx, err, from, r.Candidate)
	}
	return &run.Comparison{
		From:    from,
		Files:   files,
		SoFar:   r.Status == run.Running,
		LeftOut: run.PathsOf(leftOut),
	}, nil
}

// compareFiles lists what turns a tree into a run's candidate.
func compareFiles(ctx context.Context, trees snapshot.Store, r *run.Run, from tree.ID) ([]run.ComparedFile, error) {
	changes, err := trees.Changes(ctx, from, r.Candidate)
	if err != nil {
		return nil, err
	}
	counted := r.Files
	if from != r.Baseline {
		counts, err := trees.LineCounts(ctx, from, r.Candidate)
		if err != nil {
			return nil, err
		}
		counted = run.FilesOf(changes, nil)
		run.SetLineCounts(counted, counts)
	}
	renames, err := trees.Renames(ctx, from, r.Candidate, changes)
	if err != nil {
		return nil, err
	}
	files := joinRenames(comparedFiles(changes, counted), append(renames, plainMoves(counted)...))
	for i := range files {
		files[i].Digest = digestOf(files[i].Old, files[i].New)
	}
	return files, nil
}

// comparedFiles returns a file for each change, with the line counts that are known of it.
func comparedFiles(changes []tree.Change, counted []run.File) []run.ComparedFile {
	byPath := make(map[string]run.File, len(counted))
	for _, file := range counted {
		byPath[file.Path] = file
	}
	files := make([]run.ComparedFile, len(changes))
	for i, file := range run.FilesOf(changes, nil) {
		files[i] = run.ComparedFile{
			Path:    file.Path,
			Change:  file.Change,
			Added:   byPath[file.Path].Added,
			Deleted: byPath[file.Path].Deleted,
			Old:     changes[i].Old,
			New:     changes[i].New,
		}
	}
	return files
}

// plainMoves lists the files that only move. It has the large ones too, which git is not asked about.
func plainMoves(files []run.File) (moves []git.Rename) {
	for _, file := range run.JoinRenames(files) {
		if file.Change == run.Renamed {
			moves = append(moves, git.Rename{From: run.UnquotePath(file.SameAs), To: run.UnquotePath(file.Path)})
		}
	}
	return moves
}

// joinRenames makes one file of the two halves of each rename. Of two renames that share a half, the first counts.
func joinRenames(files []run.ComparedFile, renames []git.Rename) []run.ComparedFile {
	byPath := make(map[string]*run.ComparedFile, len(files))
	for i := range files {
		byPath[run.UnquotePath(files[i].Path)] = &files[i]
	}
	for _, rename := range renames {
		from, to := byPath[rename.From], byPath[rename.To]
		if from == nil || to == nil || from.Change != "deleted" || to.Change != "added" {
			continue
		}
		to.Change = run.Renamed
		to.OldPath, to.Old = from.Path, from.Old
		to.Added, to.Deleted = rename.Lines.Added, rename.Lines.Deleted
		*from = run.ComparedFile{}
	}
	return slices.DeleteFunc(files, func(file run.ComparedFile) bool { return file.Path == "" })
}

// digestOf names the change between versions of a file, of which either may be nil.
func digestOf(versions ...*tree.File) string {
	hash := sha256.New()
	for _, file := range versions {
		if file != nil {
			fmt.Fprintf(hash, "%o %s %s", file.Mode, file.ID, file.Path)
		}
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
