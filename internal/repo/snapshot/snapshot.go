package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"aether/internal/files"
	"aether/internal/problem"
	"aether/internal/repo/git"
	"aether/internal/repo/pack"
	"aether/internal/secrets"
)

// baselineLimit bounds a baseline.
var baselineLimit = Size{Files: 1_000_000, Bytes: 8 << 30}

// Snapshot stores the working tree as it stands: what git tracks or does not ignore, less what hider hides.
func (w *Workspace) Snapshot(ctx context.Context, hider secrets.Hider) (*Baseline, error) {
	baseline, err := w.snapshot(ctx, hider)
	path, ok := errors.AsType[*fs.PathError](err)
	if ok && errors.Is(err, fs.ErrPermission) && files.Within(path.Path, w.Root) {
		return nil, problem.New(problem.Usage, "cannot read %s: %w", path.Path, path.Err).
			Hint("make it readable, or ignore it in .gitignore; a new run can also leave it out with --hide")
	}
	if err != nil {
		return nil, err
	}
	return w.cacheBaseline(baseline), nil
}

func (w *Workspace) snapshot(ctx context.Context, hider secrets.Hider) (*Baseline, error) {
	started := time.Now()
	root, err := files.OpenFolder(w.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	cached := make(chan *Manifest, 1)
	go func() { cached <- ReadManifest(w.cachePath()) }()
	walk, hidden, err := w.list(ctx, root, hider)
	if err != nil {
		return nil, err
	}
	encrypted, err := w.encryptedAmong(ctx, pathsOf(walk.found), walk.withGitFiles)
	if err != nil {
		return nil, err
	}
	w.markLinkTargets(encrypted, walk.links, walk.untracked, hider)
	hides := func(entry *Entry) bool {
		return hider.Hides(entry.Path, secrets.Traits{
			Tracked:    !walk.untracked[entry.Path],
			Credential: entry.Credential,
			Secret:     encrypted[entry.Path],
		})
	}
	// Hidden files are dropped twice: by name, so that they are not even read, and again when the content is known.
	dropHidden := func(entries []Entry, suspect func(Entry) bool) []Entry {
		return slices.DeleteFunc(entries, func(entry Entry) bool {
			if suspect(entry) && hides(&entry) {
				hidden = append(hidden, entry.Path)
				return true
			}
			return false
		})
	}
	entries := dropHidden(walk.found, func(Entry) bool { return true })
	if err := checkSize(entries); err != nil {
		return nil, err
	}

	earlier := <-cached
	unknown, err := fillFromManifest(root, entries, earlier)
	if err != nil {
		return nil, err
	}
	writer := pack.NewWriter(w.Store.PackDir())
	defer writer.Close()
	keys := w.keyGuard(hider)
	err = files.InBatches(ctx, len(unknown), func(start, end int) error {
		reader := sniffer{keys: keys}
		for _, entry := range unknown[start:end] {
			if err := reader.add(writer, root, entry, hides); err != nil && !files.Absent(err) {
				return err
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	entries = dropHidden(entries, func(entry Entry) bool { return entry.Credential })
	entries = slices.DeleteFunc(entries, func(entry Entry) bool { return entry.ID.IsZero() }) // deleted meanwhile
	for i := range entries {
		if stamp := &entries[i].Stamp; stamp.isRacy(started) {
			stamp.CTime = 0 // so it is read again next time
		}
	}
	slices.Sort(hidden)
	baseline := &Baseline{Tree: treeOf(entries), Hidden: hidden, seen: &Manifest{Entries: entries}}
	if err := w.saveSnapshot(ctx, writer, baseline, earlier); err != nil {
		return nil, err
	}
	return baseline, nil
}

// saveSnapshot publishes a snapshot's pack and its stat cache, unless nothing has changed since the earlier cache.
func (w *Workspace) saveSnapshot(ctx context.Context, writer *pack.Writer, baseline *Baseline, earlier *Manifest) error {
	if earlier.Entries != nil && slices.Equal(baseline.seen.Entries, earlier.Entries) {
		return nil
	}
	// Every file in the stat cache must be in the store, so the cache is written second.
	if err := w.Store.finishPackAfter(ctx, writer, baseline.Tree, earlier); err != nil {
		return err
	}
	if err := baseline.seen.Write(w.cachePath()); err != nil {
		return err
	}
	w.recordWritten(writer.Base())
	return nil
}

// list walks the working tree. It also returns the folders that hider hides whole, which it does not enter.
func (w *Workspace) list(ctx context.Context, root *files.Folder, hider secrets.Hider) (*walker, []string, error) {
	var hidden []string
	var hiddenMutex sync.Mutex
	walk := &walker{
		limit:        baselineLimit.Files,
		dropsTracked: true,
		listings:     w.Listings(root),
		isWorktree:   func(path string) bool { return git.IsOtherWorktree(w.Root, path) },
		nested: func(top string, names []string) (*rules, error) {
			if !slices.Contains(names, ".git") {
				return nil, nil
			}
			repository := w.program.Open(filepath.Join(w.Root, top))
			if repository == nil {
				return nil, nil
			}
			tracked, err := repository.Tracked(ctx, w.dir)
			return &rules{top: top, tracked: tracked, ignorer: repository.Ignorer(filepath.Join(w.Root, top))}, err
		},
		skip: func(path string) bool {
			if len(hider.Public) == 0 && hider.Hide.MatchAnyCase(path) {
				hiddenMutex.Lock()
				defer hiddenMutex.Unlock()
				hidden = append(hidden, path)
				return true
			}
			return path == w.private
		},
	}
	top := &rules{ignorer: w.ignorer(w.Root)}
	var err error
	if w.Repository != nil {
		if top.tracked, err = w.tracked(ctx); err != nil {
			return nil, nil, err
		}
	}
	if err = walk.walk(ctx, root, top); errors.Is(err, errTooManyFiles) {
		err = checkSize(walk.found)
	}
	return walk, hidden, err
}

func checkSize(entries []Entry) error {
	var bytes int64
	for i := range entries {
		bytes += entries[i].Size
	}
	if len(entries) <= baselineLimit.Files && bytes <= baselineLimit.Bytes {
		return nil
	}
	var tally Tally
	for _, entry := range entries {
		tally.Add(entry.Path, entry.Size)
	}
	var largest []string
	for _, part := range tally.Over(baselineLimit) {
		largest = append(largest, fmt.Sprintf("%s (%s)", part.Path, part.Size))
	}
	return problem.New(problem.Usage, "the tree is over the limit of %s; its largest parts are %s",
		baselineLimit.Limit(), strings.Join(largest, ", ")).
		Hint("ignore them in .gitignore, or leave them out with --hide")
}
