package checkout

import (
	"context"
	"slices"
	"sort"
	"strings"

	"golang.org/x/sys/unix"

	"aether/internal/files"
	"aether/internal/repo/snapshot"
)

// removeStale removes from a worktree all that an agent, a crash or the user may have left: everything but .git, the
// files that are still as earlier lists them, and the folders of all that it lists. It returns the files that remain.
// It reads those whose ctime is not before trustedBefore.
func removeStale(
	ctx context.Context, root *files.Folder, listings *snapshot.Listings, earlier *snapshot.Manifest, trustedBefore int64,
) (*snapshot.Manifest, error) {
	kept := make([]bool, len(earlier.Entries))
	var visit func(folder *files.Folder, prefix string) error
	visit = func(folder *files.Folder, prefix string) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		clearAttributes(folder)
		first, end := earlier.Under(prefix)
		var folders []string
		names, err := listings.Names(folder)
		for i := 0; i < len(names) && err == nil; i++ {
			name := names[i]
			stat, statErr := folder.Lstat(name)
			index, listed := findName(earlier.Entries[:end], first, len(prefix), name)
			first = index // the names are sorted too
			if listed {
				first++
			}
			switch {
			case prefix == "" && name == ".git":
			case statErr != nil:
				err = statErr
			case stat.Mode&unix.S_IFMT == unix.S_IFDIR && earlier.HasFolder(prefix+name):
				folders = append(folders, name)
				if stat.Mode&0o7777 != 0o755 {
					err = folder.Wrap("chmod", name, unix.Fchmodat(folder.Fd(), name, 0o755, 0))
				}
			case listed && isUntouched(root, earlier.Entries[index], &stat, trustedBefore):
				kept[index] = true
			default:
				err = folder.RemoveAll(name)
			}
		}
		if err != nil {
			return err
		}
		return folder.Each(folders, func(sub *files.Folder, name string) error { return visit(sub, prefix+name+"/") })
	}
	if err := visit(root, ""); err != nil || !slices.Contains(kept, false) {
		return earlier, err
	}
	remaining := &snapshot.Manifest{Entries: make([]snapshot.Entry, 0, len(kept))}
	for i, entry := range earlier.Entries {
		if kept[i] {
			remaining.Entries = append(remaining.Entries, entry)
		}
	}
	return remaining, nil
}

// findName looks for a name in a folder whose path has some length, among its entries from first on.
// Mostly it is the very first.
func findName(entries []snapshot.Entry, first, folderLength int, name string) (index int, found bool) {
	compare := func(i int) int { return strings.Compare(name, entries[first+i].Path[folderLength:]) }
	if first < len(entries) && compare(0) == 0 {
		return first, true
	}
	index, found = sort.Find(len(entries)-first, compare)
	return first + index, found
}

func isUntouched(root *files.Folder, entry snapshot.Entry, stat *unix.Stat_t, trustedBefore int64) bool {
	if entry.Stamp != snapshot.StampOf(stat) || entry.Size != stat.Size {
		return false
	}
	if entry.Stamp.CTime < trustedBefore {
		return true
	}
	same, err := snapshot.Holds(root, entry.File)
	return same && err == nil
}
