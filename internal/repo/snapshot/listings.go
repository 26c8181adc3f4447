package snapshot

import (
	"bufio"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"aether/internal/files"
)

// The file of some listings is listingsMagic and the boot id, and then for each folder its stamp, its names with
// slashes between them, and a NUL.
const listingsMagic = "aether listings 1\n"

// worthSaving is how many names must have been read anew for the file to be written again.
const worthSaving = 1000

// Listings remembers the names in the folders under one root. Reading a folder takes a quarter as long as looking at
// its files, and is needless while the folder's stamp is the same. It is safe for concurrent use.
// One that is nil remembers nothing.
type Listings struct {
	path   string
	device uint64 // the root's
	opened time.Time
	saved  map[Stamp]string

	mutex    sync.Mutex
	current  map[Stamp]string
	readAnew int
}

// OpenListings returns those that were saved at path. It returns nil on a filesystem, such as one on another machine,
// that is not known to give a folder a new stamp for every change of its entries.
func OpenListings(path string, root *files.Folder) *Listings {
	var stat unix.Stat_t
	if !files.IsOrdinaryFilesystem(root.Path()) || files.BootID() == "" || unix.Fstat(root.Fd(), &stat) != nil {
		return nil
	}
	l := &Listings{path: path, device: stat.Dev, opened: time.Now(), saved: map[Stamp]string{}, current: map[Stamp]string{}}
	text, isUsable := strings.CutPrefix(readCache(path), listingsMagic+files.BootID())
	for isUsable && len(text) > stampSize {
		stamp := decodeStamp([]byte(text[:stampSize]))
		l.saved[stamp], text, _ = strings.Cut(text[stampSize:], "\x00")
	}
	return l
}

// Names lists a folder, sorted. It works once for each Folder.
func (l *Listings) Names(folder *files.Folder) ([]string, error) {
	var stat unix.Stat_t
	if l == nil || unix.Fstat(folder.Fd(), &stat) != nil || stat.Dev != l.device || StampOf(&stat).isRacy(l.opened) {
		return sortedNames(folder)
	}
	stamp := StampOf(&stat)
	if joined := l.saved[stamp]; joined != "" {
		l.keep(stamp, joined, 0)
		return strings.Split(joined, "/"), nil
	}
	names, err := sortedNames(folder)
	if err == nil {
		l.keep(stamp, strings.Join(names, "/"), len(names))
	}
	return names, err
}

func sortedNames(folder *files.Folder) ([]string, error) {
	names, err := folder.Names()
	slices.Sort(names)
	return names, err
}

func (l *Listings) keep(stamp Stamp, joined string, readAnew int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.current[stamp] = joined
	l.readAnew += readAnew
}

// Save keeps the folders that Names has listed, for the next walk. It ignores a failure, as that only costs time.
func (l *Listings) Save() {
	if l == nil || l.readAnew < worthSaving {
		return
	}
	_ = writeCache(l.path, func(to *bufio.Writer) {
		_, _ = to.WriteString(listingsMagic + files.BootID())
		for stamp, joined := range l.current {
			_, _ = to.Write(appendStamp(to.AvailableBuffer(), stamp))
			_, _ = to.WriteString(joined + "\x00")
		}
	})
}
