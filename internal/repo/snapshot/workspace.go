package snapshot

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"aether/internal/files"
	"aether/internal/repo/git"
	"aether/internal/repo/tree"
	"aether/internal/secrets"
)

// Workspace is a user's working tree, with or without git, and the store for its trees.
type Workspace struct {
	Root       string
	Repository *git.Repository // nil in a folder without git
	Store      Store
	// ModelKeys never enter the store: a snapshot of a file that holds one fails.
	ModelKeys secrets.Values

	program git.Program
	dir     string // aether's files for this workspace
	private string // a path from Root that is never looked at, or ""

	latest atomic.Pointer[Baseline] // spares Recall reading the stat cache again
	scans  sync.Map                 // a function that returns the Placeholders of a baseline, by its id
}

// OpenWorkspace opens the working tree at root, whose store is in dir. Nothing under state is ever part of it.
func OpenWorkspace(ctx context.Context, root, dir, state string) (*Workspace, error) {
	program, err := git.Find(root)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	store, err := openStore(ctx, program, dir)
	if err != nil {
		return nil, err
	}
	w := &Workspace{Root: root, Repository: program.Open(root), Store: store, program: program, dir: dir}
	if files.Within(state, root) {
		w.private = strings.TrimPrefix(state, root+"/")
	}
	return w, nil
}

// Baseline is a tree taken from the workspace or one of its commits.
type Baseline struct {
	*tree.Tree
	Hidden []string
	// Unfetched has the files of a commit that are Git LFS pointers, as their content is not on the disk.
	Unfetched []string
	seen      *Manifest // the working tree, at the last snapshot
	// For a tree taken from a commit, these have git's name for the content of each
	// hidden file, and for the commit of each submodule that is not checked out.
	withheld, absent map[string]string
	pointers         map[string]lfsFile
}

// MTime returns when the user last changed a file, if the working tree has it with this very content.
func (b *Baseline) MTime(file tree.File) (nanoseconds int64, ok bool) {
	if entry := b.seen.Entry(file.Path); entry != nil && entry.ID == file.ID {
		return entry.Stamp.MTime, true
	}
	return 0, false
}

// Recall returns a stored tree as a baseline.
func (w *Workspace) Recall(ctx context.Context, id tree.ID, hidden []string) (*Baseline, error) {
	if latest := w.latest.Load(); latest != nil && latest.ID == id {
		return latest, nil
	}
	stored, err := w.Store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	return w.cacheBaseline(&Baseline{Tree: stored, Hidden: hidden, seen: ReadManifest(w.cachePath())}), nil
}

func (w *Workspace) cacheBaseline(baseline *Baseline) *Baseline {
	w.Store.recent.add(baseline.Tree)
	w.latest.Store(baseline)
	return baseline
}

// ignorer applies the user's excludes, and the .gitignore files under worktree.
func (w *Workspace) ignorer(worktree string) *git.Ignorer {
	if w.Repository == nil {
		return w.Store.Ignorer(worktree)
	}
	return w.Repository.Ignorer(worktree)
}

// Listings returns those of the working tree, which root has open.
func (w *Workspace) Listings(root *files.Folder) *Listings {
	return OpenListings(filepath.Join(w.dir, ListingsName), root)
}

func (w *Workspace) cachePath() string { return filepath.Join(w.dir, CacheName) }
