package toolchain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"aether/internal/lazy"

	"aether/internal/config"
	"aether/internal/pattern"
)

// suite is the tests of one project in the tree.
type suite struct {
	config.Check // with no name yet, and "." for the root
	// install has the commands that fetch its dependencies, from the root.
	install [][]string
	// lacksDependencies says that it needs some, and that the user has installed none.
	lacksDependencies bool
	// nested says that it is a part of a project with a check of its own, and covered that this check runs these tests too.
	nested, covered bool
	// fallback says that it is a guess, to be made only for the part of the tree in which no other toolchain has found tests.
	fallback bool
	// uses has the folders of the other projects in the tree that it depends on.
	uses []string

	toolchain toolchain
}

// samples are folders whose projects are a test's input, an example or somebody else's.
var samples = []string{
	"test", "tests", "testdata", "test-data", "__tests__", "fixtures", "__fixtures__", "example", "examples", "samples",
	"templates", "docs", "vendor", "third_party", "third-party", "external",
}

// projects lists the folders with such a file that are the repository's own projects, or that the user stands in.
func (p *Project) projects(patterns ...string) []string {
	return slices.DeleteFunc(p.foldersWith(patterns...), func(dir string) bool {
		for above := range upFrom(dir) {
			if name := path.Base(above); !within(p.Folder, above) && (slices.Contains(samples, name) || name[0] == '.' || name[0] == '_') {
				return true
			}
		}
		return false
	})
}

// topmost drops each folder that lies under another.
func topmost(sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(sorted), func(dir string) bool { return dir != "." && nearest(path.Dir(dir), sorted) != "" })
}

func (p *Project) suites() (all []suite) {
	for _, t := range toolchains() {
		for _, s := range t.suites(p) {
			s.toolchain = t
			all = append(all, s)
		}
	}
	sure := slices.DeleteFunc(slices.Clone(all), func(s suite) bool { return s.fallback })
	all = slices.DeleteFunc(all, func(s suite) bool {
		return s.fallback && slices.ContainsFunc(sure, func(other suite) bool { return within(s.Dir, other.Dir) })
	})
	slices.SortStableFunc(all, func(a, b suite) int {
		return cmp.Compare(strings.TrimPrefix(a.Dir, "."), strings.TrimPrefix(b.Dir, "."))
	})
	return all
}

// Detection is what a project's files say about how to test it.
type Detection struct {
	Checks []config.Check
	// Setup has the commands that would fetch the dependencies of the checks.
	Setup [][]string
	// LacksDependencies says that some are needed, and are not installed.
	LacksDependencies bool
}

// Detect finds the checks. Those of the project that the user stands in, and of any under the user's
// folder, always run. The others stand by until a change touches them. With willSetUp, no dependency is missing.
func (p *Project) Detect(willSetUp bool) (detection Detection, err error) {
	all, here := p.suites(), path.Clean(p.Folder)
	var dirs []string
	for _, s := range all {
		dirs = append(dirs, s.Dir)
	}
	slices.Sort(dirs)
	// Above the user's folder, a project counts if there is none at or under it.
	if !slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, here) }) {
		here = cmp.Or(nearest(here, dirs), ".")
	}
	anyReady := slices.ContainsFunc(all, func(s suite) bool { return within(s.Dir, here) && !s.lacksDependencies })
	taken := map[string]bool{}
	for _, s := range all {
		check, whole := s.Check, pattern.Set{path.Join(pattern.Literal(s.Dir), "**")}
		for _, used := range s.uses {
			whole = append(whole, path.Join(pattern.Literal(used), "**"))
		}
		for _, other := range all {
			if s.fallback && !other.fallback && within(other.Dir, s.Dir) {
				check.Paths, check.Except = whole, append(check.Except, pattern.Literal(other.Dir))
			}
		}
		switch {
		case !within(s.Dir, here) && within(here, s.Dir):
			check.Standby, check.Paths, check.Except = config.Elsewhere, whole, append(check.Except, pattern.Literal(here))
		case !within(s.Dir, here):
			check.Standby, check.Paths = config.Elsewhere, whole
		case s.covered && s.Dir != here:
			check.Standby, check.Paths = config.Elsewhere, whole
		case s.lacksDependencies && anyReady && !willSetUp:
			check.Standby, check.Paths = config.NotInstalled, pattern.Set{path.Join(whole[0], s.toolchain.sources)}
		case s.nested && s.Dir != here:
			check.Paths = whole
		}
		if check.Standby != config.Elsewhere {
			detection.LacksDependencies = detection.LacksDependencies || s.lacksDependencies
			for _, command := range s.install {
				if !slices.ContainsFunc(detection.Setup, func(other []string) bool { return slices.Equal(other, command) }) {
					detection.Setup = append(detection.Setup, command)
				}
			}
		}
		if check.Name = nameFor(s, taken); check.Dir == "." {
			check.Dir = ""
		}
		detection.Checks = append(detection.Checks, check)
	}
	return detection, p.err
}

var notInAName = lazy.Regexp(`[^A-Za-z0-9_./-]`)

func nameFor(s suite, taken map[string]bool) string {
	place := ""
	if s.Dir != "." {
		place = fmt.Sprintf(":%.45s", notInAName().ReplaceAllString(s.Dir, "_"))
	}
	name := "test" + place
	for n := 1; taken[name]; n++ {
		if name = "test-" + s.toolchain.name + place; n > 1 {
			name += fmt.Sprint("-", n)
		}
	}
	taken[name] = true
	return name
}

// usedBy returns the folders that dir leads to, given each project's folder by its name, and the names that a folder needs.
func usedBy(dir string, folders map[string]string, needs func(dir string) []string) []string {
	used := []string{dir}
	for i := 0; i < len(used); i++ {
		for _, name := range needs(used[i]) {
			if folder, isOwn := folders[name]; isOwn && !slices.Contains(used, folder) {
				used = append(used, folder)
			}
		}
	}
	return slices.Sorted(slices.Values(used[1:]))
}

// in adds the flag that points a command at a folder, unless that is the root.
func in(dir, flag string, command ...string) []string {
	if dir == "." {
		return command
	}
	return slices.Insert(command, 1, flag, "./"+dir)
}
