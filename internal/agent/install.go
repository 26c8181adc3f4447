package agent

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"aether/internal/files"
	"aether/internal/problem"
)

// installation is how to start a CLI, and what of the host that takes.
type installation struct {
	start  []string // stands in for the program's name
	mounts []string
}

// locate finds a CLI on PATH by reading files. It passes over the project's own copy, which the project could have written.
func (a Adapter) locate(project string) (installation, error) {
	name := a.Run[0]
	candidates := files.FindPrograms(name, project)
	if filepath.IsAbs(name) {
		program, _ := filepath.EvalSymlinks(name) // "" is not found below
		candidates = []string{program}
	}
	for _, program := range candidates {
		if found, ok := a.installationAt(program, project); ok {
			return found, nil
		}
	}
	if len(candidates) > 0 && candidates[0] != "" {
		return installation{}, problem.New(problem.Usage, "%s is a launcher that aether cannot follow into a sandbox", candidates[0]).
			Hint("put the folder of the real %s on PATH, and that of node if it needs that", name)
	}
	return installation{}, problem.New(problem.Usage, "%s is not installed, or not on PATH", name).Hint("install it; one that is part of the repository is not used")
}

func (a Adapter) installationAt(program, project string) (installation, bool) {
	head := headOf(program)
	if !isELF(head) {
		if native := a.findNative(program); native != "" {
			program, head = native, headOf(native)
		}
	}
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	switch _, isBuiltIn := builtIn[a.Name]; {
	case isELF(head):
		// Codex's package has helpers beside the program, and without them it runs no command.
		if bundle := filepath.Dir(filepath.Dir(program)); headOf(filepath.Join(bundle, a.Name+"-package.json")) != nil {
			return installation{[]string{program}, []string{bundle}}, true
		}
	case bytes.HasPrefix(head, []byte("#!")) && bytes.Contains(firstLine, []byte("node")):
		for _, node := range files.FindPrograms("node", project) {
			if isELF(headOf(node)) {
				return installation{[]string{node, program}, []string{node, packageOf(program)}}, true
			}
		}
		return installation{}, false
	case isBuiltIn || head == nil: // a version manager's shim
		return installation{}, false
	}
	return installation{[]string{program}, []string{program}}, true
}

// findNative looks where Node would for the package that holds the real program.
func (a Adapter) findNative(launcher string) string {
	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	for folder := filepath.Dir(launcher); strings.Contains(folder+"/", "/node_modules/"); folder = filepath.Dir(folder) {
		for _, native := range a.Natives {
			for _, modules := range []string{filepath.Join(folder, "node_modules"), folder} {
				found, _ := fs.Glob(os.DirFS(modules), strings.Replace(native, "{arch}", arch, 1)) // the patterns are well formed
				if len(found) > 0 {
					program, _ := filepath.EvalSymlinks(filepath.Join(modules, found[0]))
					return program
				}
			}
		}
	}
	return ""
}

// packageOf returns the installed npm package that a script is part of, or else just the script.
func packageOf(script string) string {
	for folder := filepath.Dir(script); strings.Contains(folder, "/node_modules/"); folder = filepath.Dir(folder) {
		if parent := filepath.Base(filepath.Dir(folder)); parent == "node_modules" || parent[0] == '@' {
			return folder
		}
	}
	return script
}

func headOf(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 128))
	return head
}

func isELF(head []byte) bool { return bytes.HasPrefix(head, []byte("\x7fELF")) }
