// Package snapshot turns folders and commits into trees in aether's own store, and combines those trees.
package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"weak"

	"aether/internal/files"
	"aether/internal/repo/git"
	"aether/internal/repo/pack"
	"aether/internal/repo/tree"
)

// maxPacks is how many packs the store may have before they are joined.
const maxPacks = 50

// Store holds the trees of one workspace, as raw bytes. A tree that it has returned is on the disk, whole.
type Store struct {
	*git.Bare
	recent     *recentTrees
	packFolder *pack.Folder
	statCache  string // its path
}

func newStore(bare *git.Bare, dir string) Store {
	return Store{
		Bare:       bare,
		recent:     &recentTrees{trees: map[tree.ID]weak.Pointer[tree.Tree]{}},
		packFolder: pack.NewFolder(bare.PackDir()),
		statCache:  filepath.Join(dir, CacheName),
	}
}

// Save stores the tree t. Each of its files must be in the store already, or have one of the contents.
// Base, if not nil, is a stored tree whose folders need not be written again.
func (s Store) Save(ctx context.Context, t, base *tree.Tree, contents ...[]byte) error {
	writer := pack.NewWriter(s.PackDir())
	defer writer.Close()
	for _, content := range contents {
		if _, err := writer.Add(tree.KindBlob, bytes.NewReader(content), int64(len(content))); err != nil {
			return fmt.Errorf("write to the store: %w", err)
		}
	}
	return s.finishPack(ctx, writer, t, base)
}

// finishPack completes and publishes a pack of t's new files.
// It adds t's commit, and the folders of t that the stored tree base lacks.
func (s Store) finishPack(ctx context.Context, writer *pack.Writer, t, base *tree.Tree) error {
	s.recent.add(t)
	if base != nil && t.ID == base.ID {
		return nil
	}
	stored := map[tree.ID]bool{}
	if base != nil {
		for _, folder := range base.Folders {
			stored[folder.ID] = true
		}
	}
	return s.finishPackWithout(ctx, writer, t, func(id tree.ID) bool { return stored[id] })
}

// finishPackAfter is finishPack for a base that is known by its manifest, which may be missing.
func (s Store) finishPackAfter(ctx context.Context, writer *pack.Writer, t *tree.Tree, base *Manifest) error {
	if base.Entries == nil {
		return s.finishPack(ctx, writer, t, nil)
	}
	s.recent.add(t)
	changed := base.foldersChangedIn(t)
	if len(changed) == 0 {
		return nil
	}
	stored := map[tree.ID]bool{}
	for _, folder := range t.Folders {
		if !changed[folder.Path] {
			stored[folder.ID] = true
		}
	}
	return s.finishPackWithout(ctx, writer, t, func(id tree.ID) bool { return stored[id] })
}

// finishPackWithout is finishPack for a caller that can tell which folders and commits are stored.
func (s Store) finishPackWithout(ctx context.Context, writer *pack.Writer, t *tree.Tree, isStored func(tree.ID) bool) error {
	var err error
	if commit := t.Commit(); !isStored(commit.ID) {
		err = writer.AddObject(commit)
	}
	for _, folder := range t.Folders {
		if err == nil && !isStored(folder.ID) {
			err = writer.AddObject(folder.Object)
		}
	}
	if err == nil {
		err = writer.Finish()
	}
	if err != nil {
		return fmt.Errorf("write to the store: %w", err)
	}
	return s.compactIfDue(ctx)
}

func (s Store) compactIfDue(ctx context.Context) error {
	if entries, err := os.ReadDir(s.PackDir()); err != nil || len(entries) <= 2*maxPacks {
		return err
	}
	lock, err := files.TryLock(s.PackDir(), files.Exclusive)
	if errors.Is(err, files.ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	return s.Compact(ctx)
}

// Merge brings the change from base to theirs into ours. It returns the result, or else the paths that conflict.
func (s Store) Merge(ctx context.Context, base, ours, theirs *tree.Tree) (*tree.Tree, []string, error) {
	base, theirs, err := s.matchEndings(ctx, base, ours, theirs)
	if err != nil || base.ID == ours.ID {
		return theirs, nil, err
	}
	ours, theirs, conflicts, err := s.mergeLarge(ctx, base, ours, theirs)
	if err != nil || conflicts != nil {
		return nil, conflicts, err
	}
	merged, err := s.mergeWithGit(ctx, base, ours, theirs)
	if err != nil {
		return nil, nil, err
	}
	if merged.IsClean {
		result, err := s.importTree(ctx, merged.Tree, ours)
		return result, nil, err
	}
	for _, unmerged := range merged.Unmerged {
		path := strings.TrimSuffix(unmerged.Path, "~"+sideCommit(base, ours).ID.String())
		path = strings.TrimSuffix(path, "~"+sideCommit(base, theirs).ID.String())
		if ours.File(path) == nil && theirs.File(path) == nil && base.File(path) == nil {
			path += " (one side renamed its folder, and the other added it under the old name)"
		}
		conflicts = append(conflicts, path)
	}
	if conflicts == nil {
		conflicts = []string{"a file"}
	}
	return nil, conflicts, nil
}

// sideCommit returns the commit for one side of a merge. Git finds the base through history, so that is its parent.
func sideCommit(base, side *tree.Tree) tree.Object { return side.Commit(base.Commit().ID) }

func (s Store) mergeWithGit(ctx context.Context, base, ours, theirs *tree.Tree) (git.Merged, error) {
	left, right := sideCommit(base, ours), sideCommit(base, theirs)
	writer := pack.NewWriter(s.PackDir())
	defer writer.Close()
	if err := errors.Join(writer.AddObject(left), writer.AddObject(right), writer.Finish()); err != nil {
		return git.Merged{}, fmt.Errorf("write to the store: %w", err)
	}
	return s.Bare.Merge(ctx, left.ID, right.ID)
}

// importTree loads a tree that git made, and gives it the commit that every stored tree has.
func (s Store) importTree(ctx context.Context, id tree.ID, base *tree.Tree) (*tree.Tree, error) {
	made, err := s.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	return made, s.Save(ctx, made, base)
}
