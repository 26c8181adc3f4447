package snapshot

import (
	"slices"
	"sort"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"aether/internal/repo/tree"
)

// Stamp changes whenever a file does. Its ctime, unlike its mtime, cannot be set back.
type Stamp struct {
	MTime, CTime int64
	Inode        uint64
}

// StampOf returns a file's stamp.
func StampOf(stat *unix.Stat_t) Stamp {
	return Stamp{stat.Mtim.Nano(), stat.Ctim.Nano(), stat.Ino}
}

// isRacy reports whether a file could change after the given time within its stamp's clock tick, and so keep that
// stamp.
func (s Stamp) isRacy(after time.Time) bool {
	tick := 50 * time.Millisecond
	if s.CTime%int64(10*time.Millisecond) == 0 { // a filesystem with coarse times; FAT's are the coarsest
		tick = 2 * time.Second
	}
	return s.CTime > after.Add(-tick).UnixNano()
}

// ModeOf returns what git would record of a file, and false for a folder or a special file.
func ModeOf(stat *unix.Stat_t) (tree.Mode, bool) {
	switch kind := stat.Mode & unix.S_IFMT; {
	case kind == unix.S_IFLNK:
		return tree.Symlink, true
	case kind != unix.S_IFREG:
		return 0, false
	case stat.Mode&0o100 != 0:
		return tree.Executable, true
	}
	return tree.Regular, true
}

// Entry is a file as it was last seen in a folder.
type Entry struct {
	tree.File
	Stamp      Stamp
	Credential bool
}

// Manifest is a stat cache: what a folder held, so that only the files whose stamp has changed need reading.
type Manifest struct {
	Entries []Entry // sorted by path
	// Boot, for a checkout, is the kernel's id for the boot in which it was written.
	Boot string
	// MayMissWrites says that a file can have changed and kept its stamp, so that each must be read. It is not saved.
	MayMissWrites bool

	latest atomic.Int64 // what Index last returned
}

// Index finds path among the entries. That is quickest if paths are asked for in order.
func (m *Manifest) Index(path string) (int, bool) {
	latest := int(m.latest.Load())
	for i := latest; i < min(latest+2, len(m.Entries)); i++ {
		if m.Entries[i].Path == path {
			m.latest.Store(int64(i))
			return i, true
		}
	}
	i, ok := sort.Find(len(m.Entries), func(i int) int { return strings.Compare(path, m.Entries[i].Path) })
	m.latest.Store(int64(i))
	return i, ok
}

// Under returns the range of the entries in a folder, whose path is empty or ends in a slash.
func (m *Manifest) Under(prefix string) (first, end int) {
	if prefix == "" {
		return 0, len(m.Entries)
	}
	first, _ = m.Index(prefix)
	end, _ = m.Index(strings.TrimSuffix(prefix, "/") + "0") // the byte after the slash
	return first, end
}

// HasFolder reports whether any entry lies under path.
func (m *Manifest) HasFolder(path string) bool {
	first, end := m.Under(path + "/")
	return first < end
}

// Entry returns the entry at path, or nil.
func (m *Manifest) Entry(path string) *Entry {
	i, ok := m.Index(path)
	if !ok {
		return nil
	}
	return &m.Entries[i]
}

// Tree returns the manifest's files as a tree.
func (m *Manifest) Tree() *tree.Tree { return treeOf(m.Entries) }

// foldersChangedIn returns the paths of the folders under which a tree has other files than the manifest.
func (m *Manifest) foldersChangedIn(t *tree.Tree) map[string]bool {
	changed := map[string]bool{}
	mark := func(path string) {
		changed[""] = true
		for _, folder := range tree.Parents(path) {
			changed[folder] = true
		}
	}
	before, after := m.Entries, t.Files
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(before) > 0 && len(after) > 0 && before[0].File == after[0]:
			before, after = before[1:], after[1:]
		case len(after) == 0 || len(before) > 0 && before[0].Path < after[0].Path:
			mark(before[0].Path)
			before = before[1:]
		default:
			mark(after[0].Path)
			after = after[1:]
		}
	}
	return changed
}

func treeOf(entries []Entry) *tree.Tree {
	list := make([]tree.File, len(entries))
	for i, entry := range entries {
		list[i] = entry.File
	}
	return tree.New(list)
}

func sortEntries(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
}

func pathsOf(entries []Entry) []string {
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	return paths
}
