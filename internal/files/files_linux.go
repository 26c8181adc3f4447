package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// BootID changes when the machine restarts, which may lose what was not synced. It is "" if it is unknown.
var BootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
})

// Open opens a path under the folder. A symlink on the way gives ELOOP.
func (f *Folder) Open(path string, flags int, perm uint32) (*os.File, error) {
	how := unix.OpenHow{
		Flags:   uint64(flags | unix.O_CLOEXEC),
		Mode:    uint64(perm),
		Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	}
	name := filepath.Join(f.Path(), path)
	for {
		fd, err := unix.Openat2(f.Fd(), path, &how)
		if errors.Is(err, unix.ENOSYS) {
			fd, err = openByNames(f.Fd(), path, flags, perm)
		}
		switch {
		case err == nil:
			return os.NewFile(uintptr(fd), name), nil
		case !errors.Is(err, unix.EINTR):
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
}

// openByNames does the work of openat2 where there is none, as under gVisor.
func openByNames(folder int, path string, flags int, perm uint32) (int, error) {
	name, rest, _ := strings.Cut(path, "/")
	if name == "" || name == ".." {
		return -1, unix.EXDEV
	}
	if rest == "" {
		return unix.Openat(folder, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, perm)
	}
	sub, err := unix.Openat(folder, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(sub)
	return openByNames(sub, rest, flags, perm)
}

// allocate takes up disk space for a part of a file, without writing to it.
func allocate(file *os.File, offset, length int64) error {
	return unix.Fallocate(int(file.Fd()), 0, offset, length)
}

// SyncFilesystem flushes the whole filesystem that holds path, which is quicker than a Sync for each of many files.
func SyncFilesystem(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(os.NewSyscallError("syncfs", unix.Syncfs(int(file.Fd()))), file.Close())
}

// IsOrdinaryFilesystem reports whether path is on one of Linux's own filesystems, on a disk or in memory.
// Those give a folder a new ctime whenever its entries change, and can hold an overlay's changes.
func IsOrdinaryFilesystem(path string) bool {
	ordinary := []uint32{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC,
		unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC,
	}
	var stat unix.Statfs_t
	return unix.Statfs(path, &stat) == nil && slices.Contains(ordinary, uint32(stat.Type))
}

// IsInMemory reports whether path is on a tmpfs. A write through a mapping can leave a file's times there as they were.
func IsInMemory(path string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(path, &stat) == nil && stat.Type == unix.TMPFS_MAGIC
}
