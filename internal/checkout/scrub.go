package checkout

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"aether/internal/files"
	"aether/internal/snapshot"
	"aether/internal/tree"
)

// scrub removes from a worktree all that an agent or a crash may have left: everything but the files
// that are still as earlier lists them and the folders that want has. It returns what remains.
func scrub(root *files.Folder, earlier *snapshot.Manifest, want *tree.Tree, trustStamps bool) (*snapshot.Manifest, error) {
	kept := make([]bool, len(earlier.Entries))
	var visit func(folder *files.Folder, prefix string) error
	visit = func(folder *files.Folder, prefix string) error {
		clearAttributes(folder)
		var folders []string
		names, err := folder.Names()
		for i := 0; i < len(names) && err == nil; i++ {
			name, path := names[i], prefix+names[i]
			stat, statErr := folder.Lstat(name)
			index, listed := earlier.Index(path)
			switch {
			case statErr != nil:
				err = statErr
			case stat.Mode&unix.S_IFMT == unix.S_IFDIR && want.HasFolder(path):
				if folders = append(folders, name); stat.Mode&0o7777 != 0o755 {
					err = folder.Wrap("chmod", name, unix.Fchmodat(folder.Fd(), name, 0o755, 0))
				}
			case listed && isUntouched(root, earlier.Entries[index], &stat, trustStamps):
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

func isUntouched(root *files.Folder, entry snapshot.Entry, stat *unix.Stat_t, trustStamps bool) bool {
	if entry.Stamp != snapshot.StampOf(stat) || entry.Size != stat.Size {
		return false
	} else if trustStamps {
		return true
	}
	same, err := snapshot.Holds(root, entry.File)
	return same && err == nil
}

// clearAttributes removes a folder's extended attributes, its ACLs among them, as far as their owner may.
func clearAttributes(folder *files.Folder) {
	for _, name := range files.Attributes(folder.Fd()) {
		if strings.HasPrefix(name, "user.") || strings.HasPrefix(name, "system.posix_acl") {
			_ = unix.Fremovexattr(folder.Fd(), name)
		}
	}
}
