package testfiles

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"aether/internal/config"
	"aether/internal/tree"
)

var (
	interpreter = regexp.MustCompile(`^((ba|da|z|k)?sh|source|\.|python[\d.]*|pypy3?|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|Rscript|tclsh|awk|pwsh|java|go|make|bats)$`)
	wrapper     = regexp.MustCompile(`^(env|exec|time|timeout|nice|xvfb-run|cross-env|npx|uv|poetry|c8|nyc)$`)
	// notAnOperand is a flag, an assignment, a number, or a word such as that in `go run`.
	notAnOperand = regexp.MustCompile(`^(-|\w+=|[\d.]+[smh]?$|run$|pipefail$)`)
)

// maxCommands bounds the search through scripts that name other scripts.
const maxCommands = 10_000

// scriptFinder collects the files that checks run as their scripts: a command's first word, or an interpreter's first operand.
type scriptFinder struct {
	*Split
	found    map[string]bool
	followed map[string]bool
	commands int
}

func (s *Split) scriptsOf(checks []config.Check) map[string]bool {
	f := &scriptFinder{Split: s, found: map[string]bool{}, followed: map[string]bool{}}
	for _, check := range checks {
		for _, words := range append(slices.Clone(check.Before), check.Args) {
			f.command(check.Dir, words)
		}
	}
	return f.found
}

func (f *scriptFinder) command(dir string, words []string) {
	if f.commands++; len(words) == 0 || f.commands > maxCommands {
		return
	}
	name := path.Base(words[0])
	operand := 1 + slices.IndexFunc(words[1:], func(word string) bool { return !notAnOperand.MatchString(word) })
	if strings.Contains(words[0], "/") {
		f.add(dir, words[0])
	}
	switch flag := words[max(operand-1, 0)]; {
	case name == "make" && !slices.Contains(words, "-f"):
		f.recipes(dir, words[1:])
	case operand == 0:
	case wrapper.MatchString(name):
		f.command(dir, words[operand:])
	case name == "npm" || name == "pnpm" || name == "yarn":
		f.packageScript(dir, words[operand])
	case strings.HasSuffix(name, "sh") && flag[0] == '-' && strings.HasSuffix(flag, "c"):
		f.shell(dir, words[operand])
	case flag == "-m":
		module := strings.ReplaceAll(words[operand], ".", "/")
		f.add(dir, module+".py")
		f.add(dir, module+"/__main__.py")
	case interpreter.MatchString(name):
		f.add(dir, words[operand])
	}
}

// add takes a script, and what it leads to if it is a link. Sandboxes have the tree at its own path.
func (f *scriptFinder) add(dir, name string) {
	file := path.Join(dir, name)
	if inside, ok := strings.CutPrefix(name, f.workspace.Root+"/"); ok {
		file = path.Clean(inside)
	}
	if f.found[file] {
		return
	}
	f.found[file] = true
	for _, parent := range tree.Parents(file) { // a folder on the way may have become a link
		f.found[parent] = true
	}
	if old := f.from.File(file); old != nil && old.Mode == tree.Symlink {
		f.add(path.Dir(file), string(f.read(old)))
	}
}

func (f *scriptFinder) shell(dir, text string) {
	script, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return
	}
	for node := range syntax.Preorder(script) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			continue
		}
		var words []string
		for _, word := range call.Args {
			text, _ := expand.Literal(&expand.Config{}, word) // what needs a shell to tell is no path
			words = append(words, text)
		}
		if words = slices.DeleteFunc(words, func(word string) bool { return word == "" }); len(words) == 2 && words[0] == "cd" {
			dir = path.Join(dir, words[1])
		}
		f.command(dir, words)
	}
}

// once reports whether this is the first time that something is followed.
func (f *scriptFinder) once(parts ...string) bool {
	key := strings.Join(parts, "\x00")
	seen := f.followed[key]
	f.followed[key] = true
	return !seen
}

func (f *scriptFinder) packageScript(dir, name string) {
	var manifest struct{ Scripts map[string]string }
	if f.once("npm", dir, name) && json.Unmarshal(withoutMark(f.read(f.from.File(path.Join(dir, "package.json")))), &manifest) == nil {
		for _, prefix := range []string{"pre", "", "post"} {
			f.shell(dir, manifest.Scripts[prefix+name])
		}
	}
}

// recipes follows the commands of just the targets that a check names.
func (f *scriptFinder) recipes(dir string, targets []string) {
	for _, name := range makefileNames {
		wanted := false
		for line := range strings.Lines(string(f.read(f.from.File(path.Join(dir, name))))) {
			if recipe, isRecipe := strings.CutPrefix(line, "\t"); !isRecipe && strings.Contains(line, ":") {
				wanted = slices.ContainsFunc(strings.Fields(line[:strings.Index(line, ":")]), func(target string) bool { return slices.Contains(targets, target) })
			} else if isRecipe && wanted && f.once("make", dir, recipe) {
				f.shell(dir, strings.TrimLeft(recipe, "@-+ "))
			}
		}
	}
}
