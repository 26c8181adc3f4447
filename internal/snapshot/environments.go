package snapshot

import (
	"slices"
	"strings"

	"aether/internal/files"
	"aether/internal/git"
)

// A virtualenv is a dependency and never part of a tree, whether or not git ignores it.
// A folder of tracked sources that was made into one stays as it is.

// environmentMarkers are, with environmentPython, what makes a folder a virtualenv or a conda environment.
var environmentMarkers = []string{"pyvenv.cfg", "conda-meta/history"}

const environmentPython = "bin/python"

func isEnvironment(folder *files.Folder, names []string) bool {
	if !slices.Contains(names, "pyvenv.cfg") && !slices.Contains(names, "conda-meta") {
		return false
	}
	_, err := folder.Lstat(environmentPython)
	return err == nil
}

func tracksEnvironment(r *rules, prefix string) bool {
	return slices.ContainsFunc(environmentMarkers, func(marker string) bool { return r.tracks(prefix+marker, false) })
}

// withoutEnvironments takes a commit's entries, in git's order.
func withoutEnvironments(entries []git.Entry) []git.Entry {
	var prefixes []string
	for _, entry := range entries {
		for _, marker := range environmentMarkers {
			folder, isMarker := strings.CutSuffix(entry.Path, "/"+marker)
			if !isMarker {
				continue
			} else if _, hasPython := slices.BinarySearchFunc(entries, folder+"/"+environmentPython, func(e git.Entry, path string) int { return strings.Compare(e.Path, path) }); hasPython {
				prefixes = append(prefixes, folder+"/")
			}
		}
	}
	return slices.DeleteFunc(entries, func(entry git.Entry) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry.Path, prefix) })
	})
}
