package checkout

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"

	"aether/internal/files"
	"aether/internal/repo/pack"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
	"aether/sandbox"
)

// Where a sandbox's repository borrows its objects from.
const (
	objectsPath = "/.aether/objects"
	historyPath = "/.aether/history"
)

// How much a pack holds on average. A change to one object has its whole pack written again.
const (
	filesPerPack   = 1024
	bytesPerPack   = 16 << 20
	foldersPerPack = 32 // these are compressed anew, where files are copied
)

// largeFile is the size from which a file gets a pack of its own, and so is not copied when a neighbour changes.
const largeFile = 8 << 20

// Objects returns the mounts that the worktree's repository needs, given the history that it was made with. They have
// the objects of that and of the checkout's tree, and no others: the store itself would show other runs and files since
// hidden.
func (c *Checkout) Objects(history *snapshot.History) []sandbox.Mount {
	mounts := []sandbox.Mount{{Kind: sandbox.ReadOnly, Source: c.objectsDir(), Target: objectsPath}}
	if history != nil {
		mounts = append(mounts, sandbox.Mount{Kind: sandbox.ReadOnly, Source: history.Objects(), Target: historyPath})
	}
	return mounts
}

func (c *Checkout) objectsDir() string { return filepath.Join(c.dir, "objects") }

// shard is the content of one of a checkout's packs.
type shard struct {
	files   []tree.File
	objects []tree.Object // folders, and the commit
}

// name returns a name for the pack that depends on its content alone.
func (s shard) name() string {
	sum := sha256.New()
	ids := bufio.NewWriter(sum)
	for i := range s.files {
		_, _ = ids.Write(s.files[i].ID[:])
	}
	for i := range s.objects {
		_, _ = ids.Write(s.objects[i].ID[:])
	}
	_ = ids.Flush() // a hash takes all
	return fmt.Sprintf("pack-%x", sum.Sum(nil)[:20])
}

// write makes the shard's pack in dir.
func (s shard) write(ctx context.Context, store snapshot.Store, dir, name string) error {
	writer := pack.NewWriter(dir)
	defer writer.Close()
	if err := store.Export(ctx, writer, s.files); err != nil {
		return err
	}
	for _, object := range s.objects {
		if err := writer.AddObject(object); err != nil {
			return err
		}
	}
	if err := writer.FinishAs(name); err != nil {
		return err
	}
	return errors.Join(sandbox.Own(writer.Base()+".pack"), sandbox.Own(writer.Base()+".idx"))
}

// shards splits a tree's objects into packs, by name.
// A cut depends only on the path and size before it, so a small change leaves nearly all packs as they were.
func shards(t *tree.Tree) map[string]shard {
	packs := map[string]shard{}
	add := func(s shard) { packs[s.name()] = s }
	start := 0
	cutFiles := func(end int) {
		if end > start {
			add(shard{files: t.Files[start:end]})
		}
		start = end
	}
	for i, file := range t.Files {
		sum := xxhash.Sum64String(file.Path)
		if file.Size >= largeFile {
			cutFiles(i)
			cutFiles(i + 1)
		} else if sum%filesPerPack == 0 || sum>>32%bytesPerPack < uint64(file.Size) {
			cutFiles(i + 1)
		}
	}
	last := shard{files: t.Files[start:]}
	for _, folder := range t.Folders {
		last.objects = append(last.objects, folder.Object)
		if xxhash.Sum64String(folder.Path)%foldersPerPack == 0 {
			add(last)
			last = shard{}
		}
	}
	last.objects = append(last.objects, t.Commit())
	add(last)
	return packs
}

// syncObjects makes the checkout's packs those of t. Unless reuse is set, it makes them all again.
func (c *Checkout) syncObjects(ctx context.Context, store snapshot.Store, t *tree.Tree, reuse bool) error {
	if !reuse {
		if err := files.RemoveAll(c.objectsDir()); err != nil {
			return err
		}
	}
	dir := filepath.Join(c.objectsDir(), "pack")
	for _, folder := range []string{filepath.Dir(dir), dir} {
		if err := sandbox.MakeFolder(folder); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	present, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	packs := shards(t)
	have := map[string]bool{}
	for _, entry := range present {
		name := strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))
		if _, wanted := packs[name]; wanted {
			have[name] = true
			continue
		}
		if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	for name, content := range packs {
		if have[name] {
			continue
		}
		if err := content.write(ctx, store, dir, name); err != nil {
			return err
		}
	}
	return nil
}
