// Package checkout keeps folders that hold a stored tree, for sandboxes to use as their worktree.
package checkout

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"aether/internal/files"
	"aether/internal/repo/tree"
)

// Kind says what a sandbox may do to a checkout. A checkout never changes its kind.
type Kind string

// The kinds of checkout.
const (
	Writable Kind = "writable" // an agent works in it
	Sealed   Kind = "sealed"   // only ever under a sandbox.Layer, so nothing of an agent's can be in it
)

// maxIdle is how many checkouts of each kind a pool keeps.
const maxIdle = 16

// Pool holds one workspace's idle checkouts. Taking one is renaming it, so no two processes can have
// the same, and one whose taker has died stays out of the pool until somebody returns it.
type Pool struct{ Dir string }

// Take moves a checkout into the folder holder, preferring one that last held the tree wanted,
// and else the one that was written last.
func (p Pool) Take(kind Kind, holder string, wanted tree.ID) (*Checkout, error) {
	checkout := In(holder, kind)
	idle, err := os.ReadDir(p.idleDir(kind))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	slices.SortFunc(idle, func(a, b fs.DirEntry) int { return writtenAt(b).Compare(writtenAt(a)) })
	heldWanted := func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), wanted.String()) }
	if i := slices.IndexFunc(idle, heldWanted); i > 0 {
		idle[0], idle[i] = idle[i], idle[0]
	}
	for _, entry := range idle {
		err := os.Rename(filepath.Join(p.idleDir(kind), entry.Name()), checkout.dir)
		if !errors.Is(err, fs.ErrNotExist) {
			return checkout, err
		}
	}
	return checkout, os.Mkdir(checkout.dir, 0o700)
}

// writtenAt returns when a checkout last got a new manifest, or the zero time if it has just been taken.
func writtenAt(checkout fs.DirEntry) time.Time {
	info, err := checkout.Info()
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// HasIdle reports whether Take would now find a checkout of a kind.
func (p Pool) HasIdle(kind Kind) bool {
	idle, _ := os.ReadDir(p.idleDir(kind)) // there may have been none yet
	return len(idle) > 0
}

// Return gives back a checkout, if it exists. No sandbox may still be using it.
func (p Pool) Return(checkout *Checkout) error {
	if !checkout.Exists() {
		return nil
	}
	idleDir := p.idleDir(checkout.kind)
	if err := os.MkdirAll(idleDir, 0o700); err != nil {
		return err
	}
	if idle, err := os.ReadDir(idleDir); err != nil || len(idle) >= maxIdle {
		return errors.Join(err, files.RemoveAll(checkout.dir))
	}
	label, _ := os.ReadFile(checkout.labelPath()) // without one it is only never preferred
	return os.Rename(checkout.dir, filepath.Join(idleDir, strings.Trim(string(label), "\x00")+"-"+rand.Text()))
}

func (p Pool) idleDir(kind Kind) string { return filepath.Join(p.Dir, string(kind)) }
