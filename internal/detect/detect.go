// Package detect works out a project's toolchain and checks from the files in its tree.
package detect

import (
	"path"
	"slices"
	"strings"

	"aether/internal/config"
	"aether/internal/pattern"
	"aether/internal/tree"
)

// GoFiles returns the files with one of these names that belong to the project's own Go modules.
func GoFiles(t *tree.Tree, names ...string) (found []tree.File) {
	for _, file := range t.Files {
		if file.Mode != tree.Symlink && slices.Contains(names, path.Base(file.Path)) && !goSkips(file.Path) {
			found = append(found, file)
		}
	}
	return found
}

// goSkips reports whether "./..." passes over a file.
func goSkips(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(name string) bool {
		return name == "testdata" || name == "vendor" || name == "node_modules" || name[0] == '.' || name[0] == '_'
	})
}

// Checks returns `go test ./...` for each Go module, unless none has a test: that command would then pass and show nothing.
// In a module without tests it only compiles, so it runs there only when that module changes.
func Checks(t *tree.Tree) (checks []config.Check) {
	var modules []string
	for _, file := range GoFiles(t, "go.mod") {
		modules = append(modules, path.Dir(file.Path))
	}
	slices.Sort(modules)
	tested := map[string]bool{} // for each module that has any source
	for _, file := range t.Files {
		if strings.HasSuffix(file.Path, ".go") && !goSkips(file.Path) {
			module := moduleOf(file.Path, modules)
			tested[module] = tested[module] || strings.HasSuffix(file.Path, "_test.go")
		}
	}
	if !slices.ContainsFunc(modules, func(module string) bool { return tested[module] }) {
		return nil
	}
	for _, module := range modules {
		hasTests, hasSource := tested[module]
		check := config.Check{Name: "test", Args: []string{"go", "test", "./..."}}
		if module != "." {
			check.Name, check.Dir = "test:"+module, module
			if !hasTests {
				check.Paths = pattern.Set{pattern.Literal(module)}
			}
		}
		if hasSource {
			checks = append(checks, check)
		}
	}
	return checks
}

// moduleOf returns the nearest of the sorted modules above file, or "".
func moduleOf(file string, modules []string) string {
	for file != "." {
		file = path.Dir(file)
		if _, ok := slices.BinarySearch(modules, file); ok {
			return file
		}
	}
	return ""
}
