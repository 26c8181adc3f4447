package snapshot

import (
	"bufio"
	"context"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"aether/internal/files"
)

// The file of tracked paths is trackedMagic, the stamp of git's index, and the paths with a NUL after each.
const trackedMagic = "aether tracked 1\n"

// tracked lists the paths in the index of the workspace's repository, sorted. Starting git takes as long as
// all the rest of a small snapshot, so the list is kept until the index changes.
func (w *Workspace) tracked(ctx context.Context) ([]string, error) {
	var index unix.Stat_t
	indexPath := w.Repository.IndexPath()
	// On a filesystem of another machine's, a stamp can be out of date.
	if !files.IsOrdinaryFilesystem(indexPath) || unix.Stat(indexPath, &index) != nil || StampOf(&index).isRacy(time.Now()) {
		return w.Repository.Tracked(ctx, w.dir)
	}
	path := filepath.Join(w.dir, TrackedName)
	header := string(appendStamp([]byte(trackedMagic), StampOf(&index)))
	if text, isCurrent := strings.CutPrefix(readCache(path), header); isCurrent {
		paths := strings.Split(text, "\x00")
		return paths[:len(paths)-1], nil
	}
	paths, err := w.Repository.Tracked(ctx, w.dir)
	if err != nil {
		return nil, err
	}
	_ = writeCache(path, func(to *bufio.Writer) { // it only saves time
		_, _ = to.WriteString(header)
		for _, tracked := range paths {
			_, _ = to.WriteString(tracked)
			_ = to.WriteByte(0)
		}
	})
	return paths, nil
}
