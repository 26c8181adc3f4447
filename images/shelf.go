package images

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aether/internal/files"
)

// Shelf is a folder of folders that never change once they are there, so sandboxes can mount them
// while other processes add more. It keeps the newest few, and any that is in use.
type Shelf struct {
	Dir  string
	Keep int
}

// Shelved is a folder on a Shelf. It stays until Close.
type Shelved struct {
	Path string
	lock *os.File
}

// Close lets the folder be removed. It accepts nil.
func (s *Shelved) Close() {
	if s != nil {
		_ = s.lock.Close()
	}
}

const unfinishedPrefix = ".new-"

// Get returns the named folder, or nil.
func (s Shelf) Get(name string) *Shelved {
	path := filepath.Join(s.Dir, name)
	lock, err := files.TryLock(path, files.Shared)
	if err != nil {
		return nil
	}
	return &Shelved{path, lock}
}

// Newest returns the folder that was added last, or nil.
func (s Shelf) Newest() *Shelved {
	for _, name := range s.newestFirst() {
		if !strings.HasPrefix(name, unfinishedPrefix) {
			if shelved := s.Get(name); shelved != nil {
				return shelved
			}
		}
	}
	return nil
}

// Put adds the folder that build makes at the path it is given, unless another process was first.
func (s Shelf) Put(name string, build func(path string) error) (_ *Shelved, err error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return nil, err
	}
	workshop, lock, err := files.NewLockedFolder(s.Dir, unfinishedPrefix)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, files.RemoveAll(workshop), lock.Close()) }()
	built := filepath.Join(workshop, name)
	if err := build(built); err != nil {
		return nil, err
	}
	if err := os.Rename(built, filepath.Join(s.Dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	shelved := s.Get(name)
	if shelved == nil {
		return nil, &fs.PathError{Op: "keep", Path: filepath.Join(s.Dir, name), Err: fs.ErrNotExist}
	}
	return shelved, s.prune(workshop)
}

// prune moves what is no longer wanted into trash, so that a crash leaves nothing half removed on the shelf.
func (s Shelf) prune(trash string) error {
	kept := 0
	for _, name := range s.newestFirst() {
		if !strings.HasPrefix(name, unfinishedPrefix) && kept < s.Keep {
			kept++
			continue
		}
		if lock, err := files.TryLock(filepath.Join(s.Dir, name), files.Exclusive); err == nil {
			if err := errors.Join(os.Rename(lock.Name(), filepath.Join(trash, "old-"+name)), lock.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Shelf) newestFirst() []string {
	entries, _ := os.ReadDir(s.Dir) // a shelf that cannot be read is empty
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.Name()
	}
	return names
}
