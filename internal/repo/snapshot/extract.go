package snapshot

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aether/internal/files"
	"aether/internal/pattern"
	"aether/internal/repo/pack"
	"aether/internal/repo/placeholder"
	"aether/internal/repo/tree"
)

// Extraction is what a sandbox left in a checkout.
type Extraction struct {
	// Candidate is nil if the change is too large; Oversize then has its largest parts.
	Candidate *tree.Tree
	Oversize  []Part
	// LeftBehind lists what is ignored, special, or under a .git. A folder has a slash at its end.
	LeftBehind []string
	// Unseen lists the files that the change would replace, though the sandbox did not have them.
	Unseen []string
	// Order ranks the files that were written, from 1, by when that was. Make goes by it.
	Order map[string]int
}

// Worked is a folder that a sandbox, now ended, has worked on.
type Worked struct {
	Folder string
	// View is what the folder held before, as Manifest lists it.
	// It is Whole or a part of it, with placeholders for credentials.
	View, Whole *tree.Tree
	Manifest    *Manifest
	Listings    string // where the folder's Listings are saved
}

// Extract stores Whole with what was changed in the folder. Paths that drop covers count as unchanged.
// A change over limit is not read.
func (w *Workspace) Extract(ctx context.Context, worked Worked, drop pattern.Set, limit Size) (Extraction, error) {
	extraction, err := w.extractView(ctx, worked, drop, limit)
	if err != nil || extraction.Candidate == nil {
		return extraction, err
	}
	return w.overWhole(ctx, worked, extraction)
}

// overWhole turns a change to the view into one to the whole tree, and stores that.
func (w *Workspace) overWhole(ctx context.Context, worked Worked, extraction Extraction) (Extraction, error) {
	if worked.View.ID == worked.Whole.ID {
		return extraction, nil
	}
	restored, err := placeholder.Restore(ctx, w.Store, worked.Whole, worked.View, extraction.Candidate)
	if err != nil {
		return extraction, err
	}
	extraction.Candidate = worked.Whole.With(tree.Diff(worked.View, restored))
	for _, change := range tree.Diff(worked.Whole, extraction.Candidate) {
		if change.Old != nil && worked.View.File(change.Path) == nil {
			extraction.Unseen = append(extraction.Unseen, change.Path)
		}
	}
	return extraction, w.Store.Save(ctx, extraction.Candidate, worked.Whole)
}

// extractView stores the folder as a change to the view, with its placeholders still in it.
func (w *Workspace) extractView(ctx context.Context, worked Worked, drop pattern.Set, limit Size) (Extraction, error) {
	folder := worked.Folder
	before := worked.Manifest
	baseline := worked.View
	if err := os.Chmod(folder, 0o755); err != nil {
		return Extraction{}, err
	}
	root, err := files.OpenFolder(folder)
	if err != nil {
		return Extraction{}, err
	}
	defer root.Close()
	walk := &walker{limit: len(before.Entries) + limit.Files, prepare: sanitize, skip: drop.Match}
	walk.listings = OpenListings(worked.Listings, root)
	err = w.walkWorked(ctx, walk, root, worked, folder)
	if err != nil && !errors.Is(err, errTooManyFiles) {
		return Extraction{}, err
	}
	walkedAll := err == nil
	unknown, err := fillFromManifest(root, walk.found, before)
	if err != nil {
		return Extraction{}, err
	}
	var tally Tally
	for _, entry := range unknown {
		tally.Add(entry.Path, entry.Size)
	}
	extraction := Extraction{LeftBehind: walk.leftOut, Oversize: tally.Over(limit)}
	if extraction.Oversize != nil {
		return extraction, nil
	}
	if !walkedAll {
		return extraction, errTooManyFiles
	}

	writer := pack.NewWriter(w.Store.PackDir())
	defer writer.Close()
	err = files.InBatches(ctx, len(unknown), func(start, end int) error {
		var reader sniffer
		for _, entry := range unknown[start:end] {
			// Credentials are stored too: the change must be exact, and the gate refuses them.
			if err := reader.add(writer, root, entry, func(*Entry) bool { return false }); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return extraction, err
	}
	extraction.Order = writeOrder(unknown, before)
	extraction.Candidate = Drop(baseline, treeOf(walk.found), drop)
	return extraction, w.Store.finishPack(ctx, writer, extraction.Candidate, baseline)
}

// walkWorked walks what a sandbox has worked on. Git reads the .gitignore files under the folder patterns.
func (w *Workspace) walkWorked(ctx context.Context, walk *walker, root *files.Folder, worked Worked, patterns string) error {
	// What is a repository of its own in the working tree goes by its own excludes here too.
	walk.nested = func(top string, _ []string) (*rules, error) {
		nested := w.program.Open(filepath.Join(w.Root, top))
		if nested == nil {
			return nil, nil
		}
		r := &rules{top: top, ignorer: nested.Ignorer(filepath.Join(patterns, top))}
		for _, file := range worked.View.Under(strings.TrimSuffix(top, "/")) {
			r.tracked = append(r.tracked, file.Path[len(top):])
		}
		return r, nil
	}
	top := &rules{tracked: pathsOf(worked.Manifest.Entries), ignorer: w.ignorer(patterns)}
	isGitignore := func(c tree.Change) bool { return filepath.Base(c.Path) == ".gitignore" }
	if slices.ContainsFunc(tree.Diff(worked.View, worked.Whole), isGitignore) {
		top.ignorer = w.ignorer(w.Root) // the sandbox lacked some of the patterns
	}
	return walk.walk(ctx, root, top)
}

// writeOrder numbers the written files from 1, oldest first.
// It goes by mtime, or by ctime if the mtime is older than the checkout, as it is after mv or tar.
func writeOrder(written []*Entry, before *Manifest) map[string]int {
	var checkedOut int64
	for _, entry := range before.Entries {
		checkedOut = max(checkedOut, entry.Stamp.CTime)
	}
	when := func(entry *Entry) int64 {
		if entry.Stamp.MTime < checkedOut {
			return entry.Stamp.CTime
		}
		return min(entry.Stamp.MTime, entry.Stamp.CTime)
	}
	slices.SortStableFunc(written, func(a, b *Entry) int { return cmp.Compare(when(a), when(b)) })
	order := make(map[string]int, len(written))
	position := 0
	for i, entry := range written {
		if i == 0 || when(entry) != when(written[i-1]) {
			position++
		}
		order[entry.Path] = position
	}
	return order
}

// Drop returns candidate with the paths that drop covers as baseline has them.
func Drop(baseline, candidate *tree.Tree, drop pattern.Set) *tree.Tree {
	if len(drop) == 0 {
		return candidate
	}
	return candidate.With(slices.DeleteFunc(tree.Diff(candidate, baseline), func(change tree.Change) bool {
		return !drop.Match(change.Path)
	}))
}
