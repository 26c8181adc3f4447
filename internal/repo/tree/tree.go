// Package tree holds a git tree as a flat list of files, and compares two of them. It does no I/O.
package tree

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Mode is all that git records of a file besides its content.
type Mode uint32

// The modes of a file.
const (
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	folderMode Mode = 0o040000
)

// File is a file or a symlink. Its path starts at the tree's root, and need not be UTF-8.
type File struct {
	Path string
	Mode Mode
	ID   ID
	Size int64
}

// Folder is the git object for one of a tree's folders. The root's path is "".
type Folder struct {
	Path string
	Object
}

// Tree is a set of files. It is never changed once made.
type Tree struct {
	ID      ID
	Files   []File   // sorted by path
	Folders []Folder // each after those under it
}

// New takes over files, none of which may lie under another, and makes a tree of them.
func New(files []File) *Tree {
	slices.SortFunc(files, byPath)
	t := &Tree{Files: files}
	t.ID = t.encode("", files)
	return t
}

func byPath(a, b File) int { return strings.Compare(a.Path, b.Path) }

// encode adds the git objects for the folder at prefix, which holds files, and returns its id.
// It relies on whole paths sorting as git sorts a folder: by name, a folder's with a slash after it.
func (t *Tree) encode(prefix string, files []File) ID {
	data := make([]byte, 0, 48*min(len(files), 128)) // room for most folders
	for len(files) > 0 {
		name, _, isFolder := strings.Cut(files[0].Path[len(prefix):], "/")
		mode := files[0].Mode
		id := files[0].ID
		count := 1
		if isFolder {
			inner := under(files, prefix+name)
			mode = folderMode
			id = t.encode(prefix+name+"/", inner)
			count = len(inner)
		}
		data = strconv.AppendUint(data, uint64(mode), 8)
		data = append(data, ' ')
		data = append(data, name...)
		data = append(data, 0)
		data = append(data, id[:]...)
		files = files[count:]
	}
	object := newObject(KindTree, data)
	t.Folders = append(t.Folders, Folder{strings.TrimSuffix(prefix, "/"), object})
	return object.ID
}

func search(files []File, path string) (int, bool) {
	return slices.BinarySearchFunc(files, path, func(file File, path string) int {
		return strings.Compare(file.Path, path)
	})
}

func under(files []File, folder string) []File {
	first, _ := search(files, folder+"/")
	end, _ := search(files, folder+"0") // the byte after the slash
	return files[first:end]
}

// File returns the file at path, or nil.
func (t *Tree) File(path string) *File {
	if i, ok := search(t.Files, path); ok {
		return &t.Files[i]
	}
	return nil
}

// Under returns the files in a folder other than the root, at any depth.
func (t *Tree) Under(folder string) []File { return under(t.Files, folder) }

// HasFolder reports whether any file lies under path.
func (t *Tree) HasFolder(path string) bool { return len(under(t.Files, path)) > 0 }

// Change is a difference at one path. Old is nil for a file that is added, New for one that is deleted.
type Change struct {
	Path     string
	Old, New *File
}

// Diff lists what turns one tree into another, by path.
func Diff(from, to *Tree) []Change {
	var changes []Change
	before, after := from.Files, to.Files
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(before) > 0 && len(after) > 0 && before[0] == after[0]:
			before = before[1:]
			after = after[1:]
		case len(after) == 0 || len(before) > 0 && before[0].Path < after[0].Path:
			changes = append(changes, Change{Path: before[0].Path, Old: &before[0]})
			before = before[1:]
		case len(before) == 0 || after[0].Path < before[0].Path:
			changes = append(changes, Change{Path: after[0].Path, New: &after[0]})
			after = after[1:]
		default:
			changes = append(changes, Change{after[0].Path, &before[0], &after[0]})
			before = before[1:]
			after = after[1:]
		}
	}
	return changes
}

// With returns the tree with the New side of each change in it. A file that would lie under
// an incoming one, or where an incoming one needs a folder, is dropped.
func (t *Tree) With(changes []Change) *Tree {
	dropped := make([]bool, len(t.Files))
	drop := func(path string) {
		if i, ok := search(t.Files, path); ok {
			dropped[i] = true
		}
	}
	var incoming []File
	for _, change := range changes {
		drop(change.Path)
		if change.New == nil {
			continue
		}
		incoming = append(incoming, *change.New)
		for _, folder := range Parents(change.Path) {
			drop(folder)
		}
		first, _ := search(t.Files, change.Path+"/")
		for i := range t.Under(change.Path) {
			dropped[first+i] = true
		}
	}
	// Merging two sorted lists leaves New nothing to sort.
	slices.SortFunc(incoming, byPath)
	files := make([]File, 0, len(t.Files)+len(incoming))
	for i, file := range t.Files {
		for len(incoming) > 0 && incoming[0].Path < file.Path {
			files = append(files, incoming[0])
			incoming = incoming[1:]
		}
		if !dropped[i] {
			files = append(files, file)
		}
	}
	return New(append(files, incoming...))
}

// Parents lists the folders above path, the outermost first and without the root.
func Parents(path string) []string {
	var parents []string
	for i := range len(path) {
		if path[i] == '/' {
			parents = append(parents, path[:i])
		}
	}
	return parents
}

// IsGitName reports whether some filesystem would take a name for ".git".
func IsGitName(name string) bool {
	if name == "" || name[0] != '.' && name[0]|0x20 != 'g' && name[0] < 0x80 {
		return false
	}
	// HFS+ ignores format characters. NTFS ignores trailing dots, spaces and stream names, and has short names.
	name = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)
	if end := strings.IndexAny(name, `:\`); end >= 0 {
		name = name[:end]
	}
	name = strings.TrimRight(name, ". ")
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1")
}

// IsSafePath reports whether path stays under a root, and out of every ".git".
func IsSafePath(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." || IsGitName(name) {
			return false
		}
	}
	return true
}
