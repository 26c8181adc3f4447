package toolchain

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aether/internal/lazy"

	"golang.org/x/mod/semver"
)

// behindShim returns the program that a version manager's shim would start, or "" for none. Any other path comes back as it is.
func (in *installs) behindShim(want program, path string) string {
	manager := filepath.Dir(filepath.Dir(path))
	switch isShim := filepath.Base(filepath.Dir(path)) == "shims"; {
	case isShim && exists(manager, "installs"):
		if path = in.fromToolVersions(want, manager); path == "" {
			return ""
		}
	case isShim:
		return in.fromVersionFile(want, manager)
	}
	// mise leaves Rust to rustup.
	if rustup, err := os.Stat(filepath.Join(filepath.Dir(path), "rustup")); err == nil {
		if proxy, err := os.Stat(path); err == nil && os.SameFile(proxy, rustup) {
			return in.fromRustup(want)
		}
	}
	return path
}

// upwards yields a file's content and path from each folder at and above the user's: the baseline's, then the host's.
func (in *installs) upwards(names ...string) iter.Seq2[[]byte, string] {
	return func(yield func([]byte, string) bool) {
		for dir := range upFrom(filepath.Join(in.Root, in.Folder)) {
			for _, name := range names {
				var content []byte
				if inside, err := filepath.Rel(in.Root, dir); err == nil && filepath.IsLocal(inside) {
					content = in.textHere(inside, name)
				} else {
					content = readFile(dir, name)
				}
				if content != nil && !yield(content, filepath.Join(dir, name)) {
					return
				}
			}
		}
	}
}

// versionName keeps a project's files, which are not trusted, from naming a path.
var versionName = lazy.Regexp(`^\w[\w.+@-]*$`)

// installedVersion returns the folder in dir for a version, or for the newest that starts with it.
func installedVersion(dir, version string) string {
	if !versionName().MatchString(version) {
		return ""
	} else if exists(dir, version) {
		return filepath.Join(dir, version)
	}
	longer := glob(dir, version+".*")
	if len(longer) == 0 {
		return ""
	}
	return filepath.Join(dir, slices.MaxFunc(longer, func(a, b string) int { return semver.Compare("v"+a, "v"+b) }))
}

func (in *installs) noteMissing(source, version string) {
	if note := fmt.Sprintf("%s asks for %.40q, which is not installed; the sandbox gets your default version", source, version); !slices.Contains(in.notes, note) {
		in.notes = append(in.notes, note)
	}
}

// fromVersionFile does what pyenv does, and nodenv, goenv and jenv after it.
func (in *installs) fromVersionFile(want program, manager string) string {
	variable := strings.ToUpper(strings.TrimPrefix(filepath.Base(manager), ".")) + "_VERSION"
	choices := [][2]string{{strings.ReplaceAll(os.Getenv(variable), ":", " "), variable}}
	for content, source := range in.upwards(cmp.Or(want.versionFile, ".no-version")) {
		choices = append(choices, [2]string{string(content), source})
		break
	}
	for _, choice := range append(choices, [2]string{string(readFile(manager, "version")), manager + "/version"}) {
		chosen := false
		for _, version := range strings.Fields(withoutComments(choice[0])) {
			root := installedVersion(filepath.Join(manager, "versions"), version)
			switch chosen = chosen || root != ""; {
			case version == "system":
				return ""
			case root == "":
				in.noteMissing(choice[1], version)
			case exists(root, "bin", want.name):
				return filepath.Join(root, "bin", want.name)
			}
		}
		if chosen {
			break
		}
	}
	return ""
}

var comment = lazy.Regexp(`#.*`)

func withoutComments(text string) string { return comment().ReplaceAllString(text, "") }

// miseFiles are in the order in which they count within one folder.
var miseFiles = []string{"mise.local.toml", ".mise.local.toml", "mise.toml", ".mise.toml", ".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml"}

// fromToolVersions does what asdf and mise do.
func (in *installs) fromToolVersions(want program, manager string) string {
	names, aliases := []string{".tool-versions"}, map[string]string{}
	globals := []string{inHome("", ".tool-versions")}
	if !exists(manager, "plugins") || strings.Contains(filepath.Base(manager), "mise") {
		names, aliases = append(slices.Clone(miseFiles), names...), map[string]string{"nodejs": "node", "golang": "go"}
		globals = append(globals, filepath.Join(inHome("XDG_CONFIG_HOME", ".config"), "mise", "config.toml"))
	}
	search := func(content []byte, source string) (path string, decided bool) {
		for _, entry := range toolVersions(content, source) {
			tool := cmp.Or(aliases[entry[0]], entry[0])
			installed := filepath.Join(manager, "installs", tool)
			if !versionName().MatchString(tool) || programUnder(installed, "*/", want.name) == "" {
				continue
			}
			name := strings.ToUpper(strings.ReplaceAll(tool, "-", "_")) + "_VERSION"
			version := cmp.Or(os.Getenv("ASDF_"+name), os.Getenv("MISE_"+name), entry[1])
			if root := installedVersion(installed, version); root != "" || version == "system" {
				return programUnder(root, "", want.name), true
			}
			in.noteMissing(source, tool+" "+version)
		}
		return "", false
	}
	for content, source := range in.upwards(names...) {
		if path, decided := search(content, source); decided {
			return path
		}
	}
	for _, source := range globals {
		if path, decided := search(readFile(source), source); decided {
			return path
		}
	}
	return ""
}

// programUnder finds a program in an unpacked release, which may have a folder of its own at the top.
func programUnder(root, prefix, name string) string {
	for _, place := range []string{"bin/", "*/bin/", ""} {
		if found := glob(root, prefix+place+name); root != "" && len(found) > 0 {
			return filepath.Join(root, found[0])
		}
	}
	return ""
}

// toolVersions lists a settings file's tools, each with one version.
func toolVersions(content []byte, source string) (entries [][2]string) {
	if !strings.HasSuffix(source, ".toml") {
		for line := range strings.Lines(withoutComments(string(content))) {
			words := strings.Fields(line)
			for i := 1; i < len(words); i++ {
				entries = append(entries, [2]string{words[0], words[i]})
			}
		}
		return entries
	}
	tools := fromTOML[struct{ Tools map[string]any }](content).Tools
	for _, tool := range slices.Sorted(maps.Keys(tools)) {
		versions, ok := tools[tool].([]any)
		if !ok {
			versions = []any{tools[tool]}
		}
		for _, version := range versions {
			if options, ok := version.(map[string]any); ok {
				version = options["version"]
			}
			entries = append(entries, [2]string{tool, fmt.Sprint(version)})
		}
	}
	return entries
}

// fromRustup does what rustup does, but takes no toolchain that the project names by its path.
func (in *installs) fromRustup(want program) string {
	home := inHome("RUSTUP_HOME", ".rustup")
	settings := fromTOML[struct {
		Default   string `toml:"default_toolchain"`
		Overrides map[string]string
	}](readFile(home, "settings.toml"))
	choices := [][2]string{{os.Getenv("RUSTUP_TOOLCHAIN"), "RUSTUP_TOOLCHAIN"}}
	for dir := range upFrom(filepath.Join(in.Root, in.Folder)) {
		choices = append(choices, [2]string{settings.Overrides[dir], "rustup's override"})
	}
	for content, source := range in.upwards("rust-toolchain", "rust-toolchain.toml") {
		channel := fromTOML[struct{ Toolchain struct{ Channel string } }](content).Toolchain.Channel
		choices = append(choices, [2]string{cmp.Or(channel, strings.TrimSpace(string(content))), source})
		break
	}
	for _, choice := range append(choices, [2]string{settings.Default, "rustup's default"}) {
		if name := choice[0]; versionName().MatchString(name) {
			for _, pattern := range []string{name, name + "-" + rustArchitecture + "-*"} {
				if found := glob(filepath.Join(home, "toolchains"), pattern+"/bin/"+want.name); len(found) > 0 {
					return filepath.Join(home, "toolchains", found[0])
				}
			}
		}
		if choice[0] != "" {
			in.noteMissing(choice[1], choice[0])
		}
	}
	return ""
}
