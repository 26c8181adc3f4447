package gc

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"aether/internal/repo/snapshot"
	"aether/internal/state"
)

// rebuildable has patterns for the parts of a project's state that can each go alone, and cost only time.
var rebuildable = []string{
	state.CheckoutsFolder + "/*/*",
	state.DependenciesFolder + "/*/*",
	state.CachesFolder + "/*/filled-*",
	state.CachesFolder + "/*/*/*",
	state.MemoryFolder + "/*",
	state.SetupsFolder + "/*",
	state.ChangeSetupsFolder + "/*",
	snapshot.HistoryFolder + "/*",
	snapshot.MaskedHistoryFolder + "/*",
	snapshot.ScansFolder + "/*-*",
	snapshot.ListingsName,
	snapshot.TrackedName,
	"go-*", ".tmp-*", "index-*", // what an older aether, or a crash, has left
}

// copiesOfChanges has the patterns for those that may hold a change which was never in the working tree.
// Build caches and the other set-ups are made from baselines alone.
var copiesOfChanges = []string{
	state.CheckoutsFolder + "/*/*",
	state.DependenciesFolder + "/*/*",
	state.ChangeSetupsFolder + "/*",
	".tmp-*",
}

// withStatCache adds the stat cache, which keeps the files of the last snapshot in the store.
var withStatCache = append(slices.Clone(rebuildable), snapshot.CacheName)

// Empty files in a project that ask the next pass to remove the copies of runs that the user has discarded.
const (
	discardedNote        = "discarded"
	discardedAppliedNote = "discarded-applied" // the change was once in the working tree, and so may be in any cache
)

// cacheEntry is a file or a folder of a project that can be rebuilt.
type cacheEntry struct {
	project  state.Project
	path     string
	lastUsed time.Time
}

// cacheEntries returns those of a project that match some patterns.
func cacheEntries(project state.Project, patterns ...string) (found []cacheEntry) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(project.Dir()), pattern) // the patterns are well formed
		for _, name := range names {
			if changed, err := changeTime(project.Path(name)); err == nil {
				found = append(found, cacheEntry{project, project.Path(name), changed})
			}
		}
	}
	return found
}

// fillNotes returns, for part of a set of build caches, the files which say that the set is complete.
func (e cacheEntry) fillNotes() []cacheEntry {
	rest, isBuildCache := strings.CutPrefix(e.path, e.project.Path(state.CachesFolder)+"/")
	if !isBuildCache {
		return nil
	}
	set, _, _ := strings.Cut(rest, "/")
	return cacheEntries(e.project, state.CachesFolder+"/"+set+"/filled-*")
}
