package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"aether/internal/files"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
	"aether/sandbox"
)

// Checkout is a worktree with a throwaway git repository, and a manifest of what is in it.
type Checkout struct {
	dir      string
	kind     Kind
	manifest *snapshot.Manifest
	audit    audit
}

// In returns the checkout that was taken into, or moved to, the folder holder. It may not exist.
func In(holder string, kind Kind) *Checkout {
	return &Checkout{dir: filepath.Join(holder, string(kind)), kind: kind}
}

// Kind returns the checkout's kind.
func (c *Checkout) Kind() Kind { return c.kind }

// Exists reports whether the checkout is there.
func (c *Checkout) Exists() bool {
	_, err := os.Lstat(c.dir)
	return err == nil
}

// MoveTo moves the checkout into another holder.
func (c *Checkout) MoveTo(holder string) error { return os.Rename(c.dir, In(holder, c.kind).dir) }

// Worktree returns the folder that has the files.
func (c *Checkout) Worktree() string { return filepath.Join(c.dir, "worktree") }

// Manifest returns what the last Sync left in the worktree.
func (c *Checkout) Manifest() *snapshot.Manifest {
	if c.manifest == nil {
		c.manifest = snapshot.ReadManifest(c.ManifestPath())
	}
	return c.manifest
}

// ManifestPath returns where the manifest is. Sync replaces that file, and never writes to it.
func (c *Checkout) ManifestPath() string { return filepath.Join(c.dir, "manifest") }

// Worked describes the checkout, which holds view, once a sandbox has worked on it. Its Whole is for the caller to set.
func (c *Checkout) Worked(view *tree.Tree) snapshot.Worked {
	manifest := &snapshot.Manifest{Entries: c.Manifest().Entries, MayMissWrites: c.mayMissWrites()}
	return snapshot.Worked{Folder: c.Worktree(), View: view, Manifest: manifest, Listings: c.listingsPath()}
}

func (c *Checkout) listingsPath() string { return filepath.Join(c.dir, snapshot.ListingsName) }

func (c *Checkout) extrasPath() string { return filepath.Join(c.dir, "extras") }

// labelPath names a file that says which tree the checkout last held, as a hint for the pool.
func (c *Checkout) labelPath() string { return filepath.Join(c.dir, "label") }

// MTimes gives each file's mtime, in nanoseconds.
type MTimes func(file tree.File) int64

// Sync makes the checkout hold want and nothing else, writing only what differs.
// It repairs whatever has been changed there since the last Sync.
func (c *Checkout) Sync(ctx context.Context, store snapshot.Store, want *tree.Tree, mtimes MTimes, extras Extras) error {
	if err := c.sync(ctx, store, want, mtimes, extras); err != nil {
		c.manifest = nil
		c.audit = audit{}
		if ctx.Err() == nil { // back in the pool, it could fail every later run
			_ = files.RemoveAll(c.dir)
		}
		return fmt.Errorf("check out the tree: %w", err)
	}
	if c.kind == Writable { // an agent is about to change it
		c.audit = audit{}
	}
	return nil
}

func (c *Checkout) sync(ctx context.Context, store snapshot.Store, want *tree.Tree, mtimes MTimes, extras Extras) error {
	if err := c.refreshAudit(ctx); err != nil {
		return err
	}
	earlier := c.Manifest()
	hasExtras := c.hasExtras(extras)
	if c.isIntact() && hasExtras && c.isUpToDate(want, mtimes) {
		return nil
	}
	if err := os.Remove(c.ManifestPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	root, err := c.openWorktree()
	if err != nil {
		return err
	}
	defer root.Close()

	var entries []snapshot.Entry
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.syncObjects(ctx, store, want, c.audit.hasItsPacks) })
	group.Go(func() error {
		if err := removeUnwanted(root, earlier, want); err != nil {
			return err
		}
		entries = align(c.audit.remaining.Entries, want)
		if err := writeMissing(ctx, store, root, entries, mtimes); err != nil {
			return err
		}
		if c.audit.hasRepository && hasExtras && extras.History == nil {
			return moveHead(root, want, entries, extras)
		}
		return writeRepository(root, want, entries, extras)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return c.record(want, entries, extras)
}

// hasExtras reports whether the last Sync was for the same extras.
func (c *Checkout) hasExtras(extras Extras) bool {
	recorded, _ := os.ReadFile(c.extrasPath()) // a new checkout has none
	return string(recorded) == extras.digest()
}

// isUpToDate reports whether the last Sync was for the same files and mtimes.
func (c *Checkout) isUpToDate(want *tree.Tree, mtimes MTimes) bool {
	return slices.EqualFunc(c.Manifest().Entries, want.Files, func(have snapshot.Entry, want tree.File) bool {
		return have.File == want && have.Stamp.MTime == mtimes(want)
	})
}

// record saves what a Sync has written. The manifest comes last, as it marks the checkout as complete.
func (c *Checkout) record(t *tree.Tree, entries []snapshot.Entry, extras Extras) error {
	labelErr := writeNote(c.labelPath(), t.ID.String())
	extrasErr := writeNote(c.extrasPath(), extras.digest())
	if err := errors.Join(labelErr, extrasErr); err != nil {
		return err
	}
	if err := errors.Join(c.objectsFingerprint().save(), c.repositoryFingerprint().save()); err != nil {
		return err
	}
	if len(c.audit.remaining.Entries) == 0 { // all that is there has just been written
		c.audit.at = time.Now()
	}
	c.manifest = &snapshot.Manifest{Entries: entries, Boot: files.BootID()}
	c.audit = audit{remaining: c.manifest, hasRepository: true, hasItsPacks: true, at: c.audit.at}
	if err := c.manifest.Write(c.ManifestPath()); err != nil || c.kind == Sealed {
		return err
	}
	return c.waitForClockTick()
}

// writeNote saves a short text about a checkout in a new file. Ext4 would send one that is written over to the disk at once.
func writeNote(path, text string) error {
	_ = os.Remove(path) // there may be none
	return os.WriteFile(path, []byte(text), 0o600)
}

// openWorktree makes the worktree's folder as it should be, and opens it.
func (c *Checkout) openWorktree() (*files.Folder, error) {
	if info, err := os.Lstat(c.Worktree()); err != nil || !info.IsDir() {
		if err := errors.Join(files.RemoveAll(c.Worktree()), sandbox.MakeFolder(c.Worktree())); err != nil {
			return nil, err
		}
	}
	if err := os.Chmod(c.Worktree(), 0o755); err != nil {
		return nil, err
	}
	return files.OpenFolder(c.Worktree())
}

// MarkRemoved gives a new mtime to the folders of t that once held these paths, as removing them just now would have.
func (c *Checkout) MarkRemoved(t *tree.Tree, paths []string) error {
	folders := map[string]bool{}
	for _, removed := range paths {
		for removed != "." && !t.HasFolder(removed) {
			removed = path.Dir(removed)
		}
		folders[removed] = true
	}
	for folder := range folders {
		if err := os.Chtimes(filepath.Join(c.Worktree(), folder), time.Time{}, time.Now()); err != nil {
			return err
		}
	}
	return nil
}

// waitForClockTick returns once the filesystem's clock has passed every stamp, so that any write changes one.
// Git's index has the newest, as it is written last.
func (c *Checkout) waitForClockTick() error {
	var index unix.Stat_t
	if err := unix.Stat(filepath.Join(c.Worktree(), ".git", "index"), &index); err != nil {
		return err
	}
	probe, newest := c.ManifestPath(), index.Ctim.Nano()
	// The wait is a clock tick, unless the clock was set back; then later stamps differ anyway.
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		var stat unix.Stat_t
		err := errors.Join(os.Chmod(probe, 0o600), unix.Stat(probe, &stat))
		if err != nil || stat.Ctim.Nano() > newest {
			return err
		}
	}
	return nil
}
