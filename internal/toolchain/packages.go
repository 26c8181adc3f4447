package toolchain

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"aether/internal/tree"
)

// otherManifests are of package managers that set-up can run, though aether knows no more of them.
var otherManifests = []string{"Gemfile", "Gemfile.lock", "composer.json", "composer.lock", "mix.exs", "mix.lock", "bun.lock", "bun.lockb"}

// Manifests returns the files that say what set-up installs.
func (p *Project) Manifests() []tree.File {
	patterns := otherManifests
	for _, t := range toolchains() {
		patterns = slices.Concat(patterns, t.manifests)
	}
	return p.filesAt(append(p.named(patterns...), p.requirementFolders()...))
}

// SetupScripts returns the other files that decide it: patches, and those that its commands name.
func (p *Project) SetupScripts(commands [][]string) []tree.File {
	patches := slices.DeleteFunc(p.named("*.patch"), func(file string) bool { return path.Base(path.Dir(file)) != "patches" })
	words := strings.Fields(strings.ReplaceAll(strings.Join(slices.Concat(commands...), " "), ";", " "))
	manifests := p.Manifests()
	return slices.DeleteFunc(p.filesAt(append(patches, words...)), func(file tree.File) bool { return slices.Contains(manifests, file) })
}

func (p *Project) filesAt(paths []string) (found []tree.File) {
	for _, name := range paths {
		if file := p.Tree.File(path.Clean(name)); file != nil {
			found = append(found, *file)
		}
	}
	return found
}

// Additions is what a change asks to have installed.
type Additions struct {
	Packages []string // each as "NAME VERSION"
	// unchecked has the folders of those manifests whose tools build with whatever version is installed.
	unchecked []string
}

// WouldMiss reports whether checks with these dependencies could pass on the versions from before the additions.
func (p *Project) WouldMiss(added Additions, d Dependencies) bool {
	python := pythonSuites(p)
	return slices.ContainsFunc(added.unchecked, func(dir string) bool {
		return d.isSetUp || activeIn(dir, d.environments) != nil || slices.ContainsFunc(slices.Collect(upFrom(dir)), func(above string) bool {
			return d.at(filepath.Join(p.Root, above, "node_modules")) != nil || d.at(filepath.Join(p.Root, above, ".pnp.cjs")) != nil
		}) || slices.ContainsFunc(python, func(s suite) bool { return within(dir, s.Dir) && !s.fallback }) // on the machine's own packages
	})
}

// Additions lists the packages that a candidate's manifests name, and that the project's do not.
func (p *Project) Additions(candidate *Project) (added Additions, err error) {
	for _, t := range toolchains() {
		manifests := candidate.named(t.manifests...)
		if t.name == "python" {
			manifests = append(manifests, candidate.requirementFolders()...)
		}
		for _, file := range manifests {
			if old := p.Tree.File(file); t.packages == nil || old != nil && old.ID == candidate.Tree.File(file).ID {
				continue
			}
			known := slices.Sorted(slices.Values(t.packages(path.Base(file), p.text(".", file))))
			for _, name := range t.packages(path.Base(file), candidate.text(".", file)) {
				if _, isKnown := slices.BinarySearch(known, name); isKnown {
					continue
				} else if added.Packages = append(added.Packages, name); t.trustsInstalled {
					added.unchecked = append(added.unchecked, path.Dir(file))
				}
			}
		}
	}
	added.Packages, added.unchecked = slices.Compact(slices.Sorted(slices.Values(added.Packages))), slices.Compact(added.unchecked)
	return added, cmp.Or(p.err, candidate.err)
}

// lockedPackages reads the [[package]] tables of Cargo.lock, uv.lock and poetry.lock.
func lockedPackages(content []byte) (packages []string) {
	for _, locked := range fromTOML[struct {
		Package []struct {
			Name, Version string
			Source        any
			Files         any
		}
	}](content).Package {
		source, _ := locked.Source.(map[string]any)
		if isOwn := locked.Source == nil && locked.Files == nil || source["editable"] != nil || source["virtual"] != nil; !isOwn {
			packages = append(packages, locked.Name+" "+locked.Version)
		}
	}
	return packages
}
