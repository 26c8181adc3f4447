package supervisor

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"aether/sandbox"
)

// diskWatch measures what a sandbox has written. Walking its folders is slow, so it does that
// only when the filesystem has lost enough free space for the sandbox to be over its limit.
type diskWatch struct {
	folders  []string
	since    time.Time
	limit    int64
	lastFree int64
	// lost adds up each fall in free space, so what others free hides nothing. It is at least what the sandbox wrote.
	lost int64
}

func newDiskWatch(spec sandbox.Spec) *diskWatch {
	w := &diskWatch{since: time.Now()}
	for _, mount := range spec.Mounts {
		switch mount.Kind {
		case sandbox.Writable:
			w.folders = append(w.folders, mount.Source)
		case sandbox.Overlay:
			w.folders = append(w.folders, mount.Upper)
		}
	}
	if free, ok := w.free(); ok && spec.Limits.Disk > 0 {
		// The rest of the machine needs room too, and so does storing the sandbox's work.
		w.limit, w.lastFree = min(spec.Limits.Disk, free/4*3), free
	}
	return w
}

func (w *diskWatch) free() (int64, bool) {
	var stat unix.Statfs_t
	if len(w.folders) == 0 || unix.Statfs(w.folders[0], &stat) != nil {
		return 0, false
	}
	return int64(stat.Bavail) * stat.Bsize, true
}

// interval is short enough that even a fast disk is not filled between two looks.
func (w *diskWatch) interval() time.Duration {
	const bytesPerMillisecond = 8 << 20
	if w.limit == 0 {
		return watchInterval
	}
	return min(max(time.Duration((w.limit-w.lost)/bytesPerMillisecond), 5)*time.Millisecond, watchInterval)
}

func (w *diskWatch) exceeded() bool {
	free, ok := w.free()
	if !ok || w.limit == 0 {
		return false
	}
	if w.lost, w.lastFree = w.lost+max(w.lastFree-free, 0), free; w.lost <= w.limit {
		return false
	}
	if written, complete := w.written(); complete { // else a folder that cannot be read could hold it all
		w.lost = written
	}
	return w.lost > w.limit
}

func (w *diskWatch) written() (total int64, complete bool) {
	complete = true
	const clockTick = 10 * time.Millisecond // file times lag the clock by up to this
	for _, folder := range w.folders {
		// The sandbox is running, so entries come and go.
		_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
			if complete = complete && (err == nil || errors.Is(err, fs.ErrNotExist)); entry == nil {
				return nil
			}
			if info, err := entry.Info(); err != nil {
				complete = complete && errors.Is(err, fs.ErrNotExist)
			} else {
				if stat := info.Sys().(*syscall.Stat_t); time.Unix(stat.Ctim.Unix()).Add(clockTick).After(w.since) {
					total += stat.Blocks * 512
				}
			}
			return nil
		})
	}
	return total, complete
}
