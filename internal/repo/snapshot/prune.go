package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aether/internal/files"
	"aether/internal/repo/git"
	"aether/internal/repo/pack"
	"aether/internal/repo/tree"
)

// The entries of a workspace's folder.
const (
	StoreName = "trees.git"
	CacheName = "stat-cache"
	// ListingsName is that of the working tree's Listings.
	ListingsName = "listings"
	// TrackedName is that of the list of what git tracks.
	TrackedName = "tracked"
)

// Prune removes from the store in dir all but the given trees and blobs, and the tree of the stat cache.
// Nobody else may be using that store.
//
// It first removes the packs with nothing to keep, which needs no free space. What is kept of the other packs
// reaches the disk before they are removed, so it can be interrupted at any point.
func Prune(ctx context.Context, program git.Program, dir string, trees, blobs []tree.ID) error {
	if _, err := os.Stat(filepath.Join(dir, StoreName)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s, err := Examine(ctx, program, dir) // or a pack that has only lost its index would go
	if err != nil {
		return err
	}
	if seen := ReadManifest(filepath.Join(dir, CacheName)); seen.Entries != nil {
		trees = append(trees, seen.Tree().ID)
	}
	roots := slices.Clone(blobs)
	for _, id := range trees {
		roots = append(roots, id, (&tree.Tree{ID: id}).Commit().ID)
	}
	needed, err := s.Reachable(ctx, roots)
	if err != nil {
		return err
	}
	whole, mixed, err := s.classifyPacks(needed)
	if err != nil {
		return err
	}
	if err := s.keepPacks(slices.Concat(whole, mixed)); err != nil {
		return err
	}
	if len(needed) > 0 {
		rest, err := s.WritePack(ctx, slices.Collect(maps.Keys(needed)))
		if err != nil {
			return errors.Join(err, s.keepPacks(slices.Concat(whole, mixed))) // git leaves what it had begun
		}
		whole = append(whole, rest)
	}
	if err := s.keepPacks(whole); err != nil {
		return err
	}
	if err := s.removeLoose(); err != nil {
		return err
	}
	return s.repair(ctx, dir) // or the next run would examine what has changed
}

// classifyPacks returns the packs that hold only needed objects, and those that hold some.
// It takes the objects of the former out of needed, so that each object is kept once.
func (s Store) classifyPacks(needed map[tree.ID]bool) (whole, mixed []string, err error) {
	packs, err := s.packs()
	if err != nil {
		return nil, nil, err
	}
	objects := map[string][]tree.ID{}
	for _, base := range packs {
		if objects[base], err = pack.Objects(base + ".idx"); err != nil {
			return nil, nil, err
		}
	}
	slices.SortFunc(packs, func(a, b string) int { return cmp.Compare(len(objects[b]), len(objects[a])) })
	for _, base := range packs {
		switch {
		case !slices.ContainsFunc(objects[base], func(id tree.ID) bool { return needed[id] }):
		case slices.ContainsFunc(objects[base], func(id tree.ID) bool { return !needed[id] }):
			mixed = append(mixed, base)
		default:
			whole = append(whole, base)
			for _, id := range objects[base] {
				delete(needed, id)
			}
		}
	}
	return whole, mixed, nil
}

// keepPacks removes all else from the folder of packs.
func (s Store) keepPacks(kept []string) error {
	entries, err := os.ReadDir(s.PackDir())
	for _, entry := range entries { // by name, so an index goes before its pack
		name, _, _ := strings.Cut(entry.Name(), ".")
		if !slices.Contains(kept, filepath.Join(s.PackDir(), name)) {
			err = errors.Join(err, os.Remove(filepath.Join(s.PackDir(), entry.Name())))
		}
	}
	return err
}

func (s Store) removeLoose() error {
	objects := filepath.Dir(s.PackDir())
	entries, err := os.ReadDir(objects)
	for _, entry := range entries {
		if entry.Name() != "pack" {
			err = errors.Join(err, files.RemoveAll(filepath.Join(objects, entry.Name())))
		}
	}
	return err
}
