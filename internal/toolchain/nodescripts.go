package toolchain

import (
	"maps"
	"path"
	"slices"
	"strings"

	"aether/internal/lazy"

	"mvdan.cc/sh/v3/syntax"

	"aether/internal/config"
)

// lockFiles are by the package manager that writes each.
var lockFiles = [][2]string{{"pnpm", "pnpm-lock.yaml"}, {"pnpm", "pnpm-workspace.yaml"}, {"yarn", "yarn.lock"}, {"npm", "package-lock.json"}}

// nodeTop returns the folder from which a package is installed, and its package manager.
func (p *Project) nodeTop(dir string) (top, manager string) {
	top = dir
	for above := range upFrom(dir) {
		manifest := p.text(above, "package.json")
		if name, _, _ := strings.Cut(readNodeManifest(manifest).PackageManager, "@"); name == "pnpm" || name == "yarn" || name == "npm" {
			return above, name
		}
		for _, lock := range lockFiles {
			if p.has(above, lock[1]) {
				return above, lock[0]
			}
		}
		if strings.Contains(string(manifest), `"workspaces"`) {
			top = above
		}
	}
	return top, "npm"
}

func (p *Project) nodeManager(dir string) string {
	_, manager := p.nodeTop(dir)
	return manager
}

// runsWorkspaces is how a root's script passes the work on to its packages.
var runsWorkspaces = lazy.Regexp(`--workspaces|\s-ws\b|pnpm.*\s(-r|--recursive)\b|\b(turbo|lerna|nx)\b|workspaces (foreach|run)`)

func nodeSuites(p *Project) (suites []suite) {
	var tested []string
	folders, needs := map[string]string{}, map[string][]string{}
	for _, dir := range p.projects("package.json") {
		manifest := readNodeManifest(p.text(dir, "package.json"))
		if folders[manifest.Name], needs[dir] = dir, slices.Collect(maps.Keys(manifest.needs())); mayTest(manifest.Scripts, "test", map[string]bool{}) {
			tested = append(tested, dir)
		}
	}
	for _, dir := range tested {
		top, manager := p.nodeTop(dir)
		// CI makes watchers run once, and keeps snapshots from being rewritten.
		s := suite{Check: config.Check{Dir: dir, Args: []string{manager, "test"}, Env: []string{"CI=true"}, Runner: "script"}}
		if s.uses = usedBy(dir, folders, func(dir string) []string { return needs[dir] }); !p.canRun(manager) {
			s.Args[0] = "npm"
		}
		if above := nearest(path.Dir(dir), tested); dir != "." && above != "" {
			s.nested, s.covered = top != dir, top != dir && runsWorkspaces().MatchString(readNodeManifest(p.text(above, "package.json")).Scripts["test"])
		}
		if len(readNodeManifest(p.text(dir, "package.json")).needs())+len(readNodeManifest(p.text(top, "package.json")).needs()) > 0 {
			s.install = [][]string{p.nodeInstall(top, manager)}
			s.lacksDependencies = !slices.ContainsFunc(slices.Collect(upFrom(dir)), func(above string) bool {
				return exists(p.Root, above, "node_modules") || exists(p.Root, above, ".pnp.cjs")
			})
		}
		suites = append(suites, s)
	}
	return suites
}

// nodeInstall lets the lock file change, since an agent with no network cannot update it. That change is thrown away.
func (p *Project) nodeInstall(top, manager string) []string {
	switch manager {
	case "pnpm":
		return in(top, "--dir", "pnpm", "install", "--no-frozen-lockfile")
	case "yarn":
		return in(top, "--cwd", "yarn", "install")
	}
	return in(top, "--prefix", "npm", "install")
}

// notTests are commands that people put in a test script, and that run no test.
var notTests = []string{
	"echo", "printf", "true", "false", ":", "exit", "cd", "rm", "rimraf", "mkdir", "cp",
	"tsc", "eslint", "standard", "xo", "prettier", "biome", "oxlint", "jshint", "stylelint", "markdownlint",
}

// mayTest reports whether a script of a package.json does anything but print, build and lint.
func mayTest(scripts map[string]string, name string, seen map[string]bool) bool {
	if seen[name] {
		return false
	}
	seen[name] = true
	script, err := syntax.NewParser().Parse(strings.NewReader(scripts[name]), "")
	if err != nil {
		return true
	}
	for node := range syntax.Preorder(script) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall || len(call.Args) == 0 {
			continue
		}
		var words []string
		for _, word := range call.Args {
			words = append(words, word.Lit())
		}
		if other := words[len(words)-1]; slices.Contains([]string{"npm", "pnpm", "yarn"}, words[0]) && scripts[other] != "" && (len(words) == 2 || len(words) == 3 && words[1] == "run") {
			if mayTest(scripts, other, seen) {
				return true
			}
		} else if !slices.Contains(notTests, words[0]) {
			return true
		}
	}
	return false
}
