package toolchain

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"aether/images"
	"aether/internal/files"
)

// program is one of a toolchain's commands.
type program struct {
	name string
	// marker is a pattern for something beside bin that only an installation of it has.
	marker string
	// standalone says that the program works without the rest of its installation.
	standalone bool
	// versionFile is what the project's version is in for pyenv and its like.
	versionFile string
}

// linksPath is on a sandbox's PATH, with links to the programs whose own folder holds other things too.
const linksPath = "/.aether/bin"

// privateEntries are the parts of an installation that hold logins, or other projects' packages.
var privateEntries = []string{
	"etc/npmrc", "pip.conf", "conf/settings.xml", "init.d",
	"envs", "pkgs", ".condarc", "condarc", "condarc.d", "conda-meta/state", "conda-meta/history", "etc/conda",
}

// installs are the host's programs that a project's sandboxes get.
type installs struct {
	*Project
	tools    images.Tools
	programs map[string]string // real paths, by name
	notes    []string
	home     string
}

// installs finds, for each program, the first on PATH that can be followed into a sandbox.
func (p *Project) installs() *installs {
	if p.found != nil {
		return p.found
	}
	found := &installs{Project: p, home: realPath(os.Getenv("HOME")), programs: map[string]string{}, tools: images.Tools{Links: map[string]string{}}}
	if p.found = found; p.Image != nil {
		return found
	}
	for _, prefix := range []string{"/usr", "/usr/local"} {
		found.tools.Private = append(found.tools.Private, prefix+"/etc/npmrc", prefix+"/pip.conf")
	}
	wanted := slices.Collect(allPrograms)
	searched := map[string]bool{}
	for _, folder := range files.SearchPath(p.Root) {
		if resolved := realPath(folder); !searched[resolved] {
			searched[resolved], wanted = true, slices.DeleteFunc(wanted, func(want program) bool {
				path := filepath.Join(resolved, want.name)
				return unix.Access(path, unix.X_OK) == nil && found.add(want, found.behindShim(want, path))
			})
		}
		if slices.Contains(images.SystemPath, folder) {
			found.tools.Path = append(found.tools.Path, folder)
		}
	}
	return found
}

func allPrograms(yield func(program) bool) {
	for _, t := range toolchains() {
		for _, one := range t.programs {
			if !yield(one) {
				return
			}
		}
	}
}

// add shows the program at path, if it can tell what belongs to that.
func (in *installs) add(want program, path string) bool {
	actual := realPath(path)
	if path == "" || actual == "" || files.Within(actual, in.Root) {
		return false
	}
	bin := filepath.Dir(path)
	if !slices.Contains(in.tools.Path, bin) {
		bin = realPath(bin)
	}
	switch root := filepath.Dir(filepath.Dir(actual)); {
	case bin != "/usr/bin" && isEnvironment(filepath.Dir(bin)):
		if !in.showEnvironment(filepath.Dir(bin)) {
			return false
		}
	case images.IsSystem(actual):
		in.show(root, want)
		if !images.IsSystem(bin) {
			bin = ""
		}
	case isEnvironment(root): // one of pipx's
		if bin = ""; !in.showEnvironment(root) {
			return false
		}
	case in.show(root, want):
		if bin = filepath.Dir(actual); filepath.Base(actual) != want.name && realPath(bin, want.name) != actual {
			bin = ""
		}
	case NodePackageOf(actual) != "":
		in.tools.Shown, bin = append(in.tools.Shown, NodePackageOf(actual)), ""
	case want.standalone && files.IsELF(actual) && strings.HasPrefix(filepath.Base(actual), want.name):
		in.tools.Shown, bin = append(in.tools.Shown, actual), ""
	default:
		return false
	}
	if in.programs[want.name] = actual; bin == "" {
		in.tools.Links[filepath.Join(linksPath, want.name)] = actual
		in.tools.Path = append([]string{linksPath}, in.tools.Path...)
	} else {
		in.tools.Path = append(in.tools.Path, bin)
	}
	return true
}

// show adds a folder, if that is an installation of the program and nothing more.
func (in *installs) show(root string, of program) bool {
	if slices.Contains(in.tools.Shown, root) {
		return true
	} else if of.marker == "" || in.isShared(root) || len(glob(root, of.marker)) == 0 {
		return false
	}
	in.showFolder(root)
	return true
}

func (in *installs) showFolder(root string) {
	if slices.Contains(in.tools.Shown, root) {
		return
	}
	in.tools.Shown = append(in.tools.Shown, root)
	for _, entry := range privateEntries {
		if exists(root, entry) && realPath(root, entry) == filepath.Join(realPath(root), entry) { // a link leads out of sight anyway
			in.tools.Private = append(in.tools.Private, filepath.Join(root, entry))
		}
	}
}

// isShared reports whether a folder is one that people install many things into.
func (in *installs) isShared(root string) bool {
	if root == "/usr" {
		return true
	}
	home, root := in.home, realPath(root)
	return files.Within(home, root) || files.Within(in.Root, root) || files.Within(root, in.Root) ||
		slices.Contains([]string{"/", "/usr", "/usr/local", "/opt", "/tmp", "/srv", "/var", home + "/.local", home + "/.cargo", home + "/opt"}, root)
}

// NodePackageOf returns the installed npm package that a file is part of, or "".
func NodePackageOf(file string) string {
	for folder := filepath.Dir(file); strings.Contains(folder, "/node_modules/"); folder = filepath.Dir(folder) {
		if parent := filepath.Base(filepath.Dir(folder)); parent == "node_modules" || parent[0] == '@' {
			return folder
		}
	}
	return ""
}

// canRun reports whether the project's sandboxes have a program on their PATH.
func (p *Project) canRun(name string) bool {
	if p.Image != nil {
		return p.Image.HasProgram(name)
	}
	return p.installs().programs[name] != ""
}

// Toolchains yields the main program of each toolchain, with its path in a sandbox or "".
func (p *Project) Toolchains() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, name := range []string{"go", "node", "python3", "cargo", "cc", "make", "cmake", "java", "mvn", "gradle"} {
			if !yield(name, p.installs().programs[name]) {
				return
			}
		}
	}
}
