package orchestrator

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"aether/images"
	"aether/internal/detect"
	"aether/internal/files"
	"aether/internal/problem"
	"aether/internal/tree"
	"aether/sandbox"
)

// maxGoFileSize bounds a go.mod or go.sum that is read whole.
const maxGoFileSize = 16 << 20

// tools is the image of a job's sandboxes, and what its project needs in it.
type tools struct {
	image sandbox.Image
	// The rest is set for a Go project.
	modules *images.Shelved
	cache   *images.BuildCache
	stamp   string // changes when the cache would miss
}

// equip finds the toolchain and the dependencies that the baseline asks for. A candidate has no say in them.
func (j *job) equip(ctx context.Context) (err error) {
	list := slices.DeleteFunc(detect.GoFiles(j.baseline.Tree, "go.mod", "go.sum", "go.work.sum"), func(file tree.File) bool { return file.Size > maxGoFileSize })
	contents, err := j.workspace.Store.ReadAll(ctx, list)
	if err != nil {
		return err
	}
	var goMod []byte
	if i := slices.IndexFunc(list, func(file tree.File) bool { return file.Path == "go.mod" }); i >= 0 {
		goMod = contents[i]
	}
	var toolchains []images.Toolchain
	golang := images.FindGo(j.place.Root, goMod)
	if golang != nil {
		toolchains = append(toolchains, golang.Toolchain())
	}
	j.tools = &tools{}
	if j.tools.image, err = images.Host(toolchains, []string{userHome(), j.home.state}); err != nil {
		return err
	}
	for _, mount := range j.tools.image.Mounts {
		if mount.Kind == sandbox.ReadOnly && files.Within(mount.Source, j.place.Root) { // it would show hidden files, and stand in for the candidate's
			return problem.New(problem.Usage, "the sandbox would need %s, which is part of the repository", mount.Source).Hint("work on a clone that is kept elsewhere")
		}
	}
	if golang == nil || len(list) == 0 {
		return nil
	}
	if j.tools.modules, err = golang.Modules(contents, j.project().path("go-modules")); err != nil {
		return err
	}
	j.onClose(j.tools.modules.Close)
	// A cache holds what it compiled, so one filled while a file was in sight is not for a run that hides it.
	j.tools.cache = new(images.NewBuildCache(j.project().path("go-cache-" + digest(j.settings.Hider))))
	var commands [][]string
	for _, check := range j.settings.Checks {
		commands = append(commands, slices.Concat([]string{check.Dir}, check.Env, check.Args))
	}
	j.tools.stamp = digest([]any{golang.Root, golang.Version, j.tools.modules.Path, commands})
	return nil
}

func digest(value any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", value))
	return fmt.Sprintf("%x", sum[:8])
}

// cacheIsStale reports whether the project has a build cache, and the checks would gain from a fill.
func (t *tools) cacheIsStale() (bool, error) {
	if t.cache == nil {
		return false, nil
	}
	current, fresh, err := t.cache.Open(t.stamp)
	current.Close()
	return !fresh, err
}

// mount adds throwaway layers over the modules and the build cache to a sandbox.
// It returns the cache's layer, and what keeps that cache on its shelf.
func (t *tools) mount(spec *sandbox.Spec, b box, withCache bool) (*sandbox.Layer, *images.Shelved, error) {
	if t.cache == nil {
		return nil, nil, nil
	}
	modules, err := sandbox.NewLayer(t.modules.Path, b.entry("modules"))
	if err != nil {
		return nil, nil, err
	}
	spec.Mounts = append(spec.Mounts, modules.At(images.GoModulesPath))
	spec.Env = append([]string{"GOMODCACHE=" + images.GoModulesPath, "GOCACHE=" + images.GoCachePath}, spec.Env...)
	if !withCache {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Kind: sandbox.Memory, Target: images.GoCachePath})
		return nil, nil, nil
	}
	current, _, err := t.cache.Open(t.stamp)
	if err != nil {
		return nil, current, err
	}
	cache, err := sandbox.NewLayer(current.Path, b.entry("cache"))
	if err != nil {
		return nil, current, err
	}
	spec.Mounts = append(spec.Mounts, cache.At(images.GoCachePath))
	return cache, current, nil
}
