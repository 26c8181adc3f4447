package diagnose

import (
	"os"
	"path/filepath"
	"slices"

	"aether/images"
	"aether/internal/files"
	"aether/internal/secrets"
	"aether/internal/shell"
	"aether/orchestrator/run"
)

// otherSystemFolders are those of which a sandbox has its own, besides the host image's.
var otherSystemFolders = []string{"/boot", "/etc", "/proc", "/sys", "/var"}

// LacksOfCommand returns what a command of the user's has failed without: its program, or the script that it names
// first, as in `sh ~/agent.sh`. It goes by the command's words, as its output may have gone straight to a terminal.
func LacksOfCommand(host Host, sandbox Sandbox, args []string, exitCode int) []run.Lack {
	x := &examination{host: host, sandbox: sandbox, signs: &signs{}, found: map[run.LackKind]*names{}}
	if exitCode == shell.NotFoundCode {
		x.signs.programs = args[:1]
		x.findPrograms()
	}
	for _, word := range args[:min(len(args), 2)] {
		if !filepath.IsAbs(word) {
			word = filepath.Join(x.root(), sandbox.Dir, word)
		}
		if x.isScriptOutside(word) {
			x.note(run.LacksFolder, word)
		}
	}
	return x.describe()
}

// isScriptOutside reports whether a path is that of a file outside the repository, which --mount would bring in.
func (x *examination) isScriptOutside(path string) bool {
	actual, err := filepath.EvalSymlinks(path)
	if err != nil || files.Within(path, x.root()) || x.sandbox.shows(path) {
		return false
	}
	holds := func(folder string) bool { return files.Within(actual, folder) }
	isSystem := images.IsSystem(actual) || slices.ContainsFunc(otherSystemFolders, holds)
	if holds(x.root()) || isSystem || x.host.Hider.Hides(actual[1:], secrets.Traits{}) {
		return false
	}
	info, err := os.Stat(actual)
	return err == nil && info.Mode().IsRegular() && isAccepted("mount", path) && x.host.CanMount(actual)
}
