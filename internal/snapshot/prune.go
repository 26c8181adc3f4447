package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aether/internal/files"
	"aether/internal/git"
	"aether/internal/tree"
)

// The entries of a workspace's folder.
const (
	StoreName = "trees.git"
	CacheName = "stat-cache"
)

// Prune leaves in the store in dir only some trees and files, and the tree of the stat cache. Nobody else may be using that store.
// The pack with what stays is on the disk before anything goes, so it can be cut short at any point.
func Prune(ctx context.Context, program git.Program, dir string, trees, blobs []tree.ID) error {
	if _, err := os.Stat(filepath.Join(dir, StoreName)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	bare, err := program.OpenBare(ctx, filepath.Join(dir, StoreName))
	if err != nil {
		return err
	}
	// After a power cut, an older stat cache could vouch for what has gone.
	cache := filepath.Join(dir, CacheName)
	if err := errors.Join(files.Sync(cache), files.Sync(dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if seen := ReadManifest(cache); seen.Entries != nil {
		trees = append(trees, seen.Tree().ID)
	}
	roots := slices.Clone(blobs)
	for _, id := range trees {
		roots = append(roots, id, (&tree.Tree{ID: id}).Commit().ID)
	}
	kept, err := bare.Repack(ctx, roots)
	if err != nil {
		return err
	}
	objects := filepath.Dir(bare.PackDir())
	packs, err := os.ReadDir(bare.PackDir())
	// Git goes by the indexes, so those go first.
	for _, isIndex := range []bool{true, false} {
		for _, entry := range packs {
			if name := entry.Name(); strings.HasSuffix(name, ".idx") == isIndex && !strings.HasPrefix(name, kept+".") {
				err = errors.Join(err, os.Remove(filepath.Join(bare.PackDir(), name)))
			}
		}
	}
	loose, _ := os.ReadDir(objects) // the packs in it have just been listed
	for _, entry := range loose {
		if entry.Name() != "pack" {
			err = errors.Join(err, files.RemoveAll(filepath.Join(objects, entry.Name())))
		}
	}
	return err
}
