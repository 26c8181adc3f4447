// Package buildcache keeps what checks build for the checks after them, and keeps that from passing for newer work.
//
// A cache is a series of generations, none of which changes once it is made. Whatever fills a
// cache decides what later builds are given, so only a check on the baseline may.
package buildcache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"aether/internal/shelf"
	"aether/internal/snapshot"
	"aether/internal/tree"
	"aether/sandbox"
)

// Cache is a folder in which a toolchain keeps what it has built.
type Cache struct {
	Target string   // in the sandbox
	Env    []string // what tells the toolchain of Target
	// Folder, if set, is that of the project which the cache is for. Steps elsewhere do not get it.
	Folder string
	// ByMTime says that the toolchain takes a source for unchanged if it is not newer than what was built from it.
	// The parts of such a cache belong together, so each check fills its own.
	ByMTime bool
	// Exclusive says that the cache holds a check's options too, so no other check may start from it.
	Exclusive bool
	// Minor says that the cache saves too little for checks to be run just to fill it.
	Minor bool
	// Spoils, if set, reports whether a change since the cache was filled is one that the toolchain would miss.
	Spoils func(tree.Change) bool
	// Settle, if set, is the last step in making a generation.
	Settle func(dir string) error
}

// The entries of a generation.
const (
	filesName = "files"
	// sourcesName is the manifest of the checkout on which a ByMTime cache was filled.
	sourcesName = "sources"
)

// Generation is a cache as it was after one fill. It stays until Close.
type Generation struct {
	Cache
	own     shelf.Shelf
	item    *shelf.Item
	sources *snapshot.Manifest
	filled  int64
	spoiled bool
}

// Open returns the latest generation for the check with this key, or for an agent if that is "", to build t.
func (c Cache) Open(dir, check string, t *tree.Tree) (*Generation, error) {
	dir = filepath.Join(dir, shelf.Name(c.Target))
	if !c.ByMTime {
		check = "shared"
	}
	g := &Generation{Cache: c, own: shelf.Shelf{Dir: filepath.Join(dir, check), Keep: 1}}
	if check != "" {
		g.item = g.own.Newest()
	}
	for _, other := range (shelf.Shelf{Dir: dir}).Names() {
		if g.item == nil && (!c.Exclusive || check == "") {
			g.item = shelf.Shelf{Dir: filepath.Join(dir, other)}.Newest()
		}
	}
	if g.item != nil && c.ByMTime {
		info, err := os.Stat(g.item.Path)
		if g.sources = snapshot.ReadManifest(filepath.Join(g.item.Path, sourcesName)); err != nil {
			g.Close()
			return nil, err
		}
		if g.filled = info.ModTime().UnixNano(); g.sources.Entries == nil || c.Spoils != nil && slices.ContainsFunc(tree.Diff(g.sources.Tree(), t), c.Spoils) {
			g.Close()
			g.item, g.sources, g.spoiled = nil, nil, true
		}
	}
	return g, nil
}

// Close lets the generation be removed.
func (g *Generation) Close() { g.item.Close() }

// IsEmpty reports whether there is nothing to start from.
func (g *Generation) IsEmpty() bool { return g.item == nil }

// IsSpoiled reports whether there was, but the tree has changed too much for that to be used.
func (g *Generation) IsSpoiled() bool { return g.spoiled }

// Layer returns a throwaway view of the generation, whose files go in dir. The caller removes that.
func (g *Generation) Layer(dir string) (*sandbox.Layer, error) {
	if g.item != nil {
		return sandbox.NewLayer(filepath.Join(g.item.Path, filesName), dir)
	}
	return sandbox.NewEmptyLayer(dir)
}

// filling keeps checks that end together from each adding to the same generation, and so losing the other's work.
var filling sync.Mutex

// Fill makes what a check left in its layer the latest generation. Manifest is the path of its checkout's.
func (g *Generation) Fill(layer *sandbox.Layer, manifest string) error {
	if layer.IsUntouched() {
		return nil
	}
	filling.Lock()
	defer filling.Unlock()
	latest := g.own.Newest()
	defer latest.Close()
	filled, err := g.own.Put(fmt.Sprint(time.Now().UnixNano()), func(dir string) error {
		to := filepath.Join(dir, filesName)
		if err := errors.Join(os.Mkdir(dir, 0o700), layer.Flatten(to)); err != nil {
			return err
		} else if g.ByMTime {
			return os.Link(manifest, filepath.Join(dir, sourcesName))
		} else if latest != nil && (g.item == nil || latest.Path != g.item.Path) {
			if err := addMissing(filepath.Join(latest.Path, filesName), to); err != nil {
				return err
			}
		}
		if g.Settle == nil {
			return nil
		}
		return g.Settle(to)
	})
	filled.Close()
	return err
}

func addMissing(from, to string) error {
	return sandbox.Clone(from, to, sandbox.LinkFile, func(path string, entry fs.DirEntry) bool {
		present, err := os.Lstat(filepath.Join(to, path))
		return err == nil && (!present.IsDir() || !entry.IsDir())
	})
}

// Earliest returns the earliest mtime with which nothing stale in some generations can pass
// for what file would build, and whether any was built from another file at that path.
func Earliest(generations []*Generation, file tree.File) (earliest int64, differs bool) {
	for _, g := range generations {
		if g.sources == nil {
			continue
		}
		switch built := g.sources.Entry(file.Path); {
		case built == nil:
			earliest, differs = max(earliest, g.filled+1), true
		case built.File == file: // it may have been raised for an older fill, whose output is still there
			earliest = max(earliest, built.Stamp.MTime)
		default:
			nextSecond := time.Unix(0, built.Stamp.MTime).Truncate(time.Second).Add(time.Second) // Python compares whole seconds
			earliest, differs = max(earliest, g.filled+1, nextSecond.UnixNano()), true
		}
	}
	return earliest, differs
}

// Gone lists the files that the generation was built from, and that t lacks.
func (g *Generation) Gone(t *tree.Tree) (paths []string) {
	if g.sources == nil {
		return nil
	}
	for _, entry := range g.sources.Entries {
		if t.File(entry.Path) == nil {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}
