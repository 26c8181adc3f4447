package checkout

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"aether/internal/files"
	"aether/internal/repo/snapshot"
)

// audit is how a checkout compares with its manifest, once all that differed has been removed from its worktree.
// Its zero value has expired.
type audit struct {
	remaining                  *snapshot.Manifest // the files that are still there
	hasRepository, hasItsPacks bool
	at                         time.Time
}

// hasExpired reports whether about 50 times as long has passed as an audit takes. So a checkout that has waited long
// for an agent is audited again, and that adds at most 2% to the wait.
func (a audit) hasExpired() bool {
	const lifetime, forEachFile = 100 * time.Millisecond, 100 * time.Microsecond
	return a.remaining == nil || time.Since(a.at) > lifetime+time.Duration(len(a.remaining.Entries))*forEachFile
}

// refreshAudit audits the checkout, unless that was done lately. No sandbox writes to a sealed one,
// but the user's own tools can.
func (c *Checkout) refreshAudit(ctx context.Context) error {
	if !c.audit.hasExpired() {
		return nil
	}
	root, err := c.openWorktree()
	if err != nil {
		return err
	}
	defer root.Close()
	listings := snapshot.OpenListings(c.listingsPath(), root)
	remaining, err := removeStale(ctx, root, listings, c.Manifest(), c.stampsTrustedBefore())
	if err != nil {
		return err
	}
	listings.Save()
	c.audit = audit{
		remaining:     remaining,
		hasRepository: c.isFromThisBoot() && !c.mayMissWrites() && c.repositoryFingerprint().matches(),
		hasItsPacks:   c.isFromThisBoot() && c.objectsFingerprint().matches(),
		at:            time.Now(),
	}
	if c.kind == Sealed && c.isIntact() {
		_ = os.Chtimes(c.ManifestPath(), time.Time{}, time.Now()) // so that the files that had to be read are not read again
	}
	return nil
}

// isIntact reports whether the latest audit found the checkout as the last Sync left it.
func (c *Checkout) isIntact() bool {
	return c.audit.hasRepository && c.audit.hasItsPacks && len(c.audit.remaining.Entries) == len(c.Manifest().Entries)
}

// isFromThisBoot reports whether the checkout was written since the last restart. Checkouts are not synced to the disk,
// so after a restart their files may not be what the manifest says.
func (c *Checkout) isFromThisBoot() bool {
	boot := c.Manifest().Boot
	return boot != "" && boot == files.BootID()
}

// mayMissWrites reports whether an agent could have written to a file and left its stamp as it was.
func (c *Checkout) mayMissWrites() bool { return c.kind == Writable && files.IsInMemory(c.dir) }

// stampsTrustedBefore returns the ctime from which a file could have changed and kept its stamp.
func (c *Checkout) stampsTrustedBefore() int64 {
	var stat unix.Stat_t
	if !c.isFromThisBoot() || c.mayMissWrites() || unix.Stat(c.ManifestPath(), &stat) != nil {
		return 0
	}
	if c.kind == Writable {
		return stat.Ctim.Nano() // waitForClockTick has moved it past them all
	}
	return stat.Mtim.Nano()
}

// fingerprint is a hash, kept in the file record, of the stats of all that is in a folder.
// It detects changes in the small folders that the manifest does not list.
type fingerprint struct{ folder, record string }

func (c *Checkout) repositoryFingerprint() fingerprint {
	return fingerprint{filepath.Join(c.Worktree(), ".git"), filepath.Join(c.dir, "repository-seal")}
}

func (c *Checkout) objectsFingerprint() fingerprint {
	return fingerprint{c.objectsDir(), filepath.Join(c.dir, "objects-seal")}
}

// save records the folder as it is now.
func (s fingerprint) save() error {
	digest, err := s.digest()
	if err != nil {
		return err
	}
	return writeNote(s.record, digest)
}

// matches reports whether the folder is as it was recorded.
func (s fingerprint) matches() bool {
	recorded, readErr := os.ReadFile(s.record)
	digest, err := s.digest()
	return errors.Join(readErr, err) == nil && digest == string(recorded)
}

func (s fingerprint) digest() (string, error) {
	sum := sha256.New()
	err := filepath.WalkDir(s.folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		var stat unix.Stat_t
		err = unix.Lstat(path, &stat)
		fmt.Fprintf(sum, "%q %o %d %v\n", path[len(s.folder):], stat.Mode, stat.Size, snapshot.StampOf(&stat))
		return err
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
