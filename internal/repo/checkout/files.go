package checkout

import (
	"context"
	"io"
	"path"
	"slices"

	"aether/internal/files"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
)

// removeUnwanted removes the files that want lacks or has in another version, and the folders that it lacks.
func removeUnwanted(root *files.Folder, earlier *snapshot.Manifest, want *tree.Tree) error {
	rest := want.Files
	for _, entry := range earlier.Entries {
		if rest = skipTo(rest, entry.Path); len(rest) > 0 && rest[0] == entry.File {
			rest = rest[1:]
			continue
		}
		outermost := entry.Path
		parents := tree.Parents(entry.Path)
		if i := slices.IndexFunc(parents, func(folder string) bool { return !want.HasFolder(folder) }); i >= 0 {
			outermost = parents[i]
		}
		if err := root.In(outermost, (*files.Folder).RemoveAll); err != nil && !files.Absent(err) {
			return err
		}
	}
	return nil
}

// align turns the entries of the files that are present into one for each file of want. Those that have to be written
// have no stamp. It works in place, as fresh memory for a large tree costs more than all the rest.
func align(present []snapshot.Entry, want *tree.Tree) []snapshot.Entry {
	kept := 0
	rest := want.Files
	for i := range present {
		if rest = skipTo(rest, present[i].Path); len(rest) > 0 && rest[0] == present[i].File {
			present[kept] = snapshot.Entry{File: rest[0], Stamp: present[i].Stamp}
			kept++
			rest = rest[1:]
		}
	}
	entries := slices.Grow(present[:kept], len(want.Files)-kept)[:len(want.Files)]
	for i := len(entries) - 1; i >= kept; i-- {
		if kept > 0 && entries[kept-1].Path == want.Files[i].Path {
			kept--
			entries[i] = entries[kept]
		} else {
			entries[i] = snapshot.Entry{File: want.Files[i]}
		}
	}
	return entries
}

// skipTo drops the files that come before a path.
func skipTo(sorted []tree.File, path string) []tree.File {
	for len(sorted) > 0 && sorted[0].Path < path {
		sorted = sorted[1:]
	}
	return sorted
}

// writeMissing writes the files whose entries have no stamp, and gives every file its mtime.
func writeMissing(
	ctx context.Context, store snapshot.Store, root *files.Folder, entries []snapshot.Entry, mtimes MTimes,
) error {
	var missing []tree.File
	var indexes []int
	for i := range entries {
		switch entry := &entries[i]; {
		case entry.Stamp == snapshot.Stamp{}:
			missing = append(missing, entry.File)
			indexes = append(indexes, i)
		case entry.Stamp.MTime != mtimes(entry.File):
			err := root.In(entry.Path, func(parent *files.Folder, name string) (err error) {
				*entry, err = setMTime(parent, name, entry.File, mtimes)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return files.InBatches(ctx, len(missing), func(start, end int) error {
		writer := folderCursor{root: root}
		defer writer.close()
		return store.ReadFiles(ctx, missing[start:end], func(i int, content io.Reader) error {
			file := missing[start+i]
			folder, name := path.Split(file.Path)
			parent, err := writer.enter(folder)
			if err != nil {
				return err
			}
			if err := create(parent, name, file.Mode, content); err != nil {
				return err
			}
			entries[indexes[start+i]], err = setMTime(parent, name, file, mtimes)
			return err
		})
	})
}

// setMTime gives a file its mtime, and returns its entry for the manifest.
func setMTime(parent *files.Folder, name string, file tree.File, mtimes MTimes) (snapshot.Entry, error) {
	if err := parent.SetTime(name, mtimes(file)); err != nil {
		return snapshot.Entry{}, err
	}
	stat, err := parent.Lstat(name)
	return snapshot.Entry{File: file, Stamp: snapshot.StampOf(&stat)}, err
}
