package images

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"aether/sandbox"
)

// Modules returns a module cache that holds what the go.sum files in sums name, as far as the user's
// cache has it, and nothing of other projects. It is kept in dir, as hard links where that is possible.
func (g *Go) Modules(sums [][]byte, dir string) (*Shelved, error) {
	var paths []string
	for _, sum := range sums {
		for line := range strings.Lines(string(sum)) {
			if fields := strings.Fields(line); len(fields) == 3 {
				paths = append(paths, g.cached(fields[0], fields[1], fields[2])...)
			}
		}
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	digest := sha256.Sum256([]byte(strings.Join(paths, "\n")))
	name := fmt.Sprintf("%x", digest[:8])
	shelf := Shelf{Dir: dir, Keep: 3} // enough to switch between branches
	if modules := shelf.Get(name); modules != nil {
		return modules, nil
	}
	modules, err := shelf.Put(name, func(to string) error {
		err := sandbox.MakeFolder(to)
		for i := 0; i < len(paths) && err == nil; i++ {
			if err = makeFolders(to, filepath.Dir(paths[i])); err == nil {
				err = sandbox.Clone(filepath.Join(g.moduleCache, paths[i]), filepath.Join(to, paths[i]), sandbox.LinkFile, nil)
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("gather Go modules from %s: %w", g.moduleCache, err)
	}
	return modules, nil
}

// cached lists what the user's module cache has for one line of a go.sum.
func (g *Go) cached(path, version, hash string) []string {
	version, onlyGoMod := strings.CutSuffix(version, "/go.mod")
	path, pathErr := module.EscapePath(path) // these also refuse anything that could leave the cache
	version, versionErr := module.EscapeVersion(version)
	if pathErr != nil || versionErr != nil {
		return nil
	}
	download := filepath.Join("cache", "download", path, "@v", version)
	wanted := []string{download + ".mod", download + ".info"}
	if !onlyGoMod {
		// Only a project that has seen the module knows its hash; a guessed name gets no source.
		recorded, err := os.ReadFile(filepath.Join(g.moduleCache, download+".ziphash"))
		if err != nil || strings.TrimSpace(string(recorded)) != hash {
			return nil
		}
		wanted = []string{download + ".ziphash", download + ".zip"}
		if !g.has(download + ".partial") {
			wanted = append(wanted, path+"@"+version)
		}
	}
	return slices.DeleteFunc(wanted, func(path string) bool { return !g.has(path) })
}

func (g *Go) has(path string) bool {
	_, err := os.Lstat(filepath.Join(g.moduleCache, path))
	return err == nil
}

func makeFolders(root, path string) error {
	for name := range strings.SplitSeq(path, "/") {
		root = filepath.Join(root, name)
		if err := sandbox.MakeFolder(root); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
