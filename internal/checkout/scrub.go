package checkout

import (
	"errors"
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
		names, err := folder.Names()
		for i := 0; i < len(names) && err == nil; i++ {
			name, path := names[i], prefix+names[i]
			stat, statErr := folder.Lstat(name)
			index, listed := earlier.Index(path)
			switch {
			case statErr != nil:
				err = statErr
			case stat.Mode&unix.S_IFMT == unix.S_IFDIR && want.HasFolder(path):
				err = enter(folder, name, stat.Mode, func(sub *files.Folder) error { return visit(sub, path+"/") })
			case listed && isUntouched(root, earlier.Entries[index], &stat, trustStamps):
				kept[index] = true
			default:
				err = folder.RemoveAll(name)
			}
		}
		return err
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

func enter(parent *files.Folder, name string, mode uint32, visit func(*files.Folder) error) error {
	if mode&0o7777 != 0o755 {
		if err := unix.Fchmodat(parent.Fd(), name, 0o755, 0); err != nil {
			return parent.Wrap("chmod", name, err)
		}
	}
	sub, err := parent.Sub(name)
	if err != nil {
		return err
	}
	return errors.Join(visit(sub), sub.Close())
}

// clearAttributes removes a folder's extended attributes, its ACLs among them, as far as their owner may.
func clearAttributes(folder *files.Folder) {
	size, err := unix.Flistxattr(folder.Fd(), nil)
	if err != nil || size == 0 {
		return
	}
	list := make([]byte, size)
	size, _ = unix.Flistxattr(folder.Fd(), list)
	for name := range strings.SplitSeq(string(list[:max(size, 0)]), "\x00") {
		if strings.HasPrefix(name, "user.") || strings.HasPrefix(name, "system.posix_acl") {
			_ = unix.Fremovexattr(folder.Fd(), name)
		}
	}
}
