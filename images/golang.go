package images

import (
	"cmp"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"golang.org/x/mod/modfile"

	"aether/internal/files"
	"aether/sandbox"
)

// Where a sandbox has this project's Go modules and build cache.
const (
	GoModulesPath = "/.aether/go/modules"
	GoCachePath   = "/.aether/go/cache"
)

// Go is a Go toolchain on the host, and the module cache that goes with it.
type Go struct {
	Root        string
	Version     string
	moduleCache string
}

// FindGo returns the Go that PATH leads to, or nil. It reads files and runs nothing.
// If goMod, which may be nil, asks for a newer Go that the user has downloaded, it returns that one.
func FindGo(project string, goMod []byte) *Go {
	for _, program := range files.FindPrograms("go", project) {
		found := goAt(filepath.Dir(filepath.Dir(program)))
		if found == nil {
			continue
		}
		if wanted := wantedGo(goMod); releaseName.MatchString(wanted) && version.Compare(wanted, found.Version) > 0 {
			name := fmt.Sprintf("golang.org/toolchain@v0.0.1-%s.linux-%s", wanted, runtime.GOARCH)
			if download, err := filepath.EvalSymlinks(filepath.Join(found.moduleCache, name)); err == nil && !files.Within(download, project) {
				return cmp.Or(goAt(download), found)
			}
		}
		return found
	}
	return nil
}

// releaseName keeps a go.mod, which is not trusted, from naming a path.
var releaseName = regexp.MustCompile(`^go1(\.\d+)+((rc|beta)\d+)?$`)

// goAt returns nil unless root is a GOROOT, and not, say, the folder above a version manager's shim.
func goAt(root string) *Go {
	text, err := os.ReadFile(filepath.Join(root, "VERSION"))
	if _, toolErr := os.Stat(filepath.Join(root, "pkg", "tool")); err != nil || toolErr != nil {
		return nil
	}
	name, _, _ := strings.Cut(string(text), "\n")
	gopath := filepath.SplitList(cmp.Or(goSetting("GOPATH"), filepath.Join(os.Getenv("HOME"), "go")))[0]
	return &Go{Root: root, Version: name, moduleCache: cmp.Or(goSetting("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod"))}
}

func wantedGo(goMod []byte) string {
	file, err := modfile.Parse("go.mod", goMod, nil)
	switch {
	case err != nil || file.Go == nil:
		return ""
	case file.Toolchain != nil && version.Compare(file.Toolchain.Name, "go"+file.Go.Version) > 0:
		return file.Toolchain.Name
	case strings.Count(file.Go.Version, ".") == 1 && version.Lang("go"+file.Go.Version) == "go"+file.Go.Version:
		return "go" + file.Go.Version + ".0" // a language version means its first release
	}
	return "go" + file.Go.Version
}

// goSetting reads a variable as the go command does: from the environment, else from what `go env -w` saved.
func goSetting(name string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	configs, _ := os.UserConfigDir() // without one there are no saved settings
	saved, _ := os.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(configs, "go", "env")))
	for line := range strings.Lines(string(saved)) {
		if value, ok := strings.CutPrefix(line, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Toolchain returns what an image needs to offer this Go. Offline, a download should fail at once and say why.
func (g *Go) Toolchain() Toolchain {
	return Toolchain{Root: g.Root, Env: []string{"GOPROXY=off", "GOTOOLCHAIN=local"}}
}

// BuildCache is a project's Go build cache. Each fill adds a new copy, so none changes while it is mounted.
type BuildCache struct{ shelf Shelf }

// cacheLifetime is how long a cache counts as fresh.
const cacheLifetime = 24 * time.Hour

// NewBuildCache returns the cache kept in dir.
func NewBuildCache(dir string) BuildCache { return BuildCache{Shelf{Dir: dir, Keep: 1}} }

// Open returns the latest cache, and whether it was filled lately under the same stamp.
func (c BuildCache) Open(stamp string) (cache *Shelved, fresh bool, err error) {
	if cache = c.shelf.Newest(); cache == nil {
		cache, err = c.shelf.Put("empty", sandbox.MakeFolder)
		return cache, false, err
	}
	info, err := os.Stat(cache.Path)
	return cache, err == nil && strings.HasPrefix(info.Name(), stamp+"-") && time.Since(info.ModTime()) < cacheLifetime, err
}

// Fill makes what a sandbox left in its layer over the cache the latest cache.
// Whatever ran there decides what later builds are given, so it must have been trusted.
func (c BuildCache) Fill(layer *sandbox.Layer, stamp string) error {
	now := time.Now().UnixNano()
	filled, err := c.shelf.Put(fmt.Sprintf("%s-%d", stamp, now), func(path string) error {
		if err := layer.Flatten(path); err != nil {
			return err
		}
		// Go would pass a test on its old result though a script or program that it runs has changed.
		// This is how `go clean -testcache` forgets those results.
		expiry := filepath.Join(path, "testexpire.txt")
		if err := files.RemoveAll(expiry); err != nil {
			return err
		}
		if err := os.WriteFile(expiry, fmt.Appendf(nil, "%d\n", now), 0o644); err != nil {
			return err
		}
		return sandbox.Own(expiry)
	})
	filled.Close()
	return err
}
