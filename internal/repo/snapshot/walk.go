package snapshot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"aether/internal/files"
	"aether/internal/repo/git"
	"aether/internal/repo/tree"
)

// maxPathLength leaves room in PATH_MAX for the folder above.
const maxPathLength = 3072

// rules say which paths under one repository's top belong in a tree.
type rules struct {
	top     string   // with a slash at its end, or "" for the root
	tracked []string // sorted, from top; these belong even if they are ignored
	ignorer *git.Ignorer
}

// within returns the rules for what lies in the folder prefix, which has a slash at its end.
func (r *rules) within(prefix string) *rules {
	folder := strings.TrimSuffix(prefix[len(r.top):], "/")
	if folder == "" {
		return r
	}
	first, _ := slices.BinarySearch(r.tracked, folder+"/")
	end, _ := slices.BinarySearch(r.tracked, folder+"0") // the byte after the slash
	return &rules{top: r.top, tracked: r.tracked[first:end], ignorer: r.ignorer}
}

// tracks reports whether path, or anything under it, is tracked.
func (r *rules) tracks(path string, isFolder bool) bool {
	path = path[len(r.top):]
	_, ok := slices.BinarySearch(r.tracked, path)
	if ok || !isFolder {
		return ok
	}
	i, _ := slices.BinarySearch(r.tracked, path+"/")
	return i < len(r.tracked) && strings.HasPrefix(r.tracked[i], path+"/")
}

// walker lists the files of a folder that belong in a tree. It follows no symlink and reads no file.
// It calls its functions from several goroutines at once.
type walker struct {
	// nested returns the rules of the repository whose top is the folder at path, which has these entries, or nil.
	nested func(path string, names []string) (*rules, error)
	// prepare, if set, sees each entry before git or the walk does.
	prepare func(folder *files.Folder, name string, stat *unix.Stat_t) error
	// skip leaves out a path, and all under it, that is not tracked or ignored.
	skip  func(path string) bool
	limit int
	// isWorktree, if set, reports whether a folder with a .git is another worktree, which is left out.
	isWorktree func(path string) bool
	// dropsTracked leaves out a virtualenv even if git tracks it.
	dropsTracked bool
	listings     *Listings // may be nil

	mutex        sync.Mutex
	runs         [][]child // of files that are neighbours in a tree's order
	count        int       // of the files in those
	found        []Entry   // once the walk has ended: sorted, and with no ID yet
	untracked    map[string]bool
	withGitFiles []string // the folders below the root that may have a .git or a .gitattributes
	links        []string // ignored ones too
	leftOut      []string // a folder has a slash at its end
}

var errTooManyFiles = errors.New("too many files")

// walk returns errTooManyFiles when it passes the limit, with what it has found so far.
func (w *walker) walk(ctx context.Context, root *files.Folder, top *rules) error {
	w.untracked = map[string]bool{}
	err := w.visit(ctx, root, "", top)
	err = errors.Join(err, top.ignorer.Close())
	slices.SortFunc(w.runs, func(a, b []child) int { return strings.Compare(a[0].Path, b[0].Path) })
	w.found = make([]Entry, 0, w.count)
	for _, run := range w.runs {
		for i := range run {
			w.found = append(w.found, run[i].Entry)
		}
	}
	w.runs = nil
	w.listings.Save()
	slices.Sort(w.leftOut)
	return err
}

// child is an entry of the folder that is being visited.
type child struct {
	Entry
	name        string
	isFolder    bool
	isUntracked bool
}

// sortKey orders the entries of a folder as the paths in and under it are ordered.
func (c *child) sortKey() string {
	if c.isFolder {
		return c.name + "/"
	}
	return c.name
}

func (w *walker) visit(ctx context.Context, folder *files.Folder, prefix string, r *rules) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	names, err := w.listings.Names(folder)
	if err != nil {
		return err
	}
	if w.isEnvironment(folder, prefix, names, r) || w.isOtherWorktree(prefix, names) {
		w.leaveOut(child{Entry: Entry{File: tree.File{Path: prefix}}})
		return nil
	}
	if prefix != "" {
		w.noteGitFiles(prefix, names)
		inner, nestedErr := w.nested(prefix, names)
		if nestedErr != nil {
			return nestedErr
		}
		if inner != nil {
			r = inner
			defer func() { err = errors.Join(err, inner.ignorer.Close()) }()
		}
	}
	r = r.within(prefix)
	children, err := w.examine(folder, prefix, names)
	if err != nil {
		return err
	}
	if children, err = w.dropIgnored(ctx, children, r); err != nil {
		return err
	}
	folders, err := w.collect(children)
	if err != nil {
		return err
	}
	return folder.Each(folders, func(sub *files.Folder, name string) error {
		return w.visit(ctx, sub, prefix+name+"/", r)
	})
}

func (w *walker) noteGitFiles(prefix string, names []string) {
	// A filesystem may ignore case.
	isGitFile := func(name string) bool { return tree.IsGitName(name) || strings.EqualFold(name, ".gitattributes") }
	if slices.ContainsFunc(names, isGitFile) {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.withGitFiles = append(w.withGitFiles, strings.TrimSuffix(prefix, "/"))
	}
}

func (w *walker) isOtherWorktree(prefix string, names []string) bool {
	return w.isWorktree != nil && prefix != "" && slices.Contains(names, ".git") && w.isWorktree(prefix[:len(prefix)-1])
}

// collect keeps the files among children, and returns the names of the folders.
func (w *walker) collect(children []child) (folders []string, err error) {
	slices.SortFunc(children, func(a, b child) int { return strings.Compare(a.sortKey(), b.sortKey()) })
	w.mutex.Lock()
	defer w.mutex.Unlock()
	start := 0
	endRun := func(end int) {
		if end > start {
			w.runs = append(w.runs, children[start:end])
			w.count += end - start
		}
		start = end + 1
	}
	for i, c := range children {
		if c.isUntracked {
			w.untracked[c.Path] = true
		}
		if c.isFolder {
			folders = append(folders, c.name)
			endRun(i)
		}
	}
	endRun(len(children))
	if w.count > w.limit {
		return nil, errTooManyFiles
	}
	return folders, nil
}

// examine returns the files, symlinks and folders that git could track.
func (w *walker) examine(folder *files.Folder, prefix string, names []string) ([]child, error) {
	children := make([]child, 0, len(names))
	var stat unix.Stat_t // it escapes, and so is made only once
	for _, name := range names {
		path := prefix + name
		if path == ".git" || w.skip != nil && w.skip(path) {
			continue
		}
		var err error
		stat, err = folder.Lstat(name)
		if err == nil && w.prepare != nil {
			err = w.prepare(folder, name, &stat)
		}
		if files.Absent(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		mode, isFile := ModeOf(&stat)
		c := child{
			Entry:    Entry{File: tree.File{Path: path, Mode: mode, Size: stat.Size}, Stamp: StampOf(&stat)},
			name:     name,
			isFolder: stat.Mode&unix.S_IFMT == unix.S_IFDIR,
		}
		if mode == tree.Symlink {
			w.mutex.Lock()
			w.links = append(w.links, path)
			w.mutex.Unlock()
		}
		if !isFile && !c.isFolder || tree.IsGitName(name) || len(path) > maxPathLength {
			w.leaveOut(c)
		} else {
			children = append(children, c)
		}
	}
	return children, nil
}

func (w *walker) dropIgnored(ctx context.Context, children []child, r *rules) ([]child, error) {
	var untracked []child
	var paths []string
	next := r.tracked // in a folder of files, each child is mostly the first of these
	children = slices.DeleteFunc(children, func(c child) bool {
		if len(next) > 0 && next[0] == c.Path[len(r.top):] {
			next = next[1:]
			return false
		}
		if r.tracks(c.Path, c.isFolder) {
			return false
		}
		untracked = append(untracked, c)
		paths = append(paths, c.Path[len(r.top):])
		return true
	})
	ignored, err := r.ignorer.Ignored(ctx, paths)
	if err != nil {
		return nil, err
	}
	for i, c := range untracked {
		if ignored[i] {
			w.leaveOut(c)
		} else {
			c.isUntracked = true
			children = append(children, c)
		}
	}
	return children, nil
}

func (w *walker) leaveOut(c child) {
	if c.isFolder {
		c.Path += "/"
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.leftOut = append(w.leftOut, c.Path)
}
