package toolchain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"aether/internal/lazy"
	"aether/internal/repo/tree"
)

var includedFile = lazy.Regexp(`(?m)^[ \t]*(?:-r|-c|--requirement|--constraint)[ \t=]*([^\s#]+)`)

// moreRequirementFiles lists those in folders that are called requirements, and those that other ones include.
func moreRequirementFiles(p *Project, known []string) []string {
	all := slices.Clone(known)
	add := func(file string) {
		if p.has(".", file) && !slices.Contains(all, file) {
			all = append(all, file)
		}
	}
	isForRequirements := func(folder string) bool { return path.Base(folder) == "requirements" }
	if slices.ContainsFunc(p.Tree.Folders, func(folder tree.Folder) bool { return isForRequirements(folder.Path) }) {
		for _, file := range p.named("*.txt", "*.in") {
			if isForRequirements(path.Dir(file)) {
				add(file)
			}
		}
	}
	for i := 0; i < len(all); i++ {
		if extension := path.Ext(all[i]); extension == ".txt" || extension == ".in" {
			for _, included := range captures(includedFile(), p.text(".", all[i])) {
				add(path.Join(path.Dir(all[i]), included))
			}
		}
	}
	return all[len(known):]
}

func pythonRequirements(p *Project, file string) []requirement {
	content := p.text(".", file)
	var all []requirement
	switch name := path.Base(file); name {
	case "uv.lock", "poetry.lock":
		all = pythonLockRequirements(content)
	case "pyproject.toml":
		all = fromTOML[pyproject](content).requirements()
	case "setup.cfg":
		all = setupCfgRequirements(content)
	case "setup.py":
		all = setupPyRequirements(content)
	case "Pipfile":
		tables := fromTOML[pipfile](content)
		all = slices.Concat(tableRequirements(tables.Packages), tableRequirements(tables.DevPackages))
	case "Pipfile.lock":
		lock := fromJSON[struct{ Default, Develop map[string]any }](content)
		all = slices.Concat(tableRequirements(lock.Default), tableRequirements(lock.Develop))
		for i := range all {
			all[i].locked = true
		}
	default:
		all = requirementsFile(p, file)
	}
	// An extra may name the project's other extras, and a workspace its members.
	var own []string
	for _, dir := range p.projects("pyproject.toml", "setup.cfg") {
		if !p.has(dir, "setup.py") || p.has(dir, "pyproject.toml") {
			own = append(own, distributionNames(p, dir)...)
		}
	}
	return slices.DeleteFunc(all, func(r requirement) bool { return r.spec == "" && slices.Contains(own, r.name) })
}

var (
	// requirementText is PEP 508's form: a name, extras, versions or an address, and a marker.
	requirementText = lazy.Regexp(`^([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*(@\s*\S+|[(<>=!~][^;]*)?\s*(?:;(.*))?$`)
	lineEnding      = lazy.Regexp(`(^|\s)(#|--hash|--config-settings|--global-option).*`)
	eggName         = lazy.Regexp(`[#&]egg=([\w.-]+)`)
)

// parseRequirement reads one. What is in no known form stands for itself, and so is never found installed.
func parseRequirement(text string) requirement {
	text = strings.TrimSpace(text)
	parts := requirementText().FindStringSubmatch(text)
	if parts == nil {
		r := requirement{name: text, label: text, spec: "@" + text}
		if egg := eggName().FindStringSubmatch(text); egg != nil {
			r.name = normalPythonName(egg[1])
		}
		return r
	}
	label, _, _ := strings.Cut(text, ";")
	return requirement{
		name:   normalPythonName(parts[1]),
		label:  strings.TrimSpace(label),
		extras: withoutSpaces(parts[2]),
		spec:   strings.Trim(withoutSpaces(parts[3]), "()"),
		marker: strings.TrimSpace(parts[4]),
	}
}

func parseRequirements(lines []string) (all []requirement) {
	for _, line := range lines {
		line = strings.TrimSpace(lineEnding().ReplaceAllString(line, ""))
		if line != "" {
			all = append(all, parseRequirement(line))
		}
	}
	return all
}

// requirementsFile reads one of pip's. It leaves out options, and folders of the tree.
func requirementsFile(p *Project, file string) []requirement {
	var lines []string
	joined := strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(string(p.text(".", file)))
	for line := range strings.Lines(joined) {
		line = strings.TrimSpace(lineEnding().ReplaceAllString(line, ""))
		for _, option := range []string{"--editable", "-e"} {
			if rest, ok := strings.CutPrefix(line, option); ok {
				line = strings.TrimLeft(rest, " \t=")
			}
		}
		folder, _, _ := strings.Cut(strings.TrimPrefix(line, "file:"), "[")
		isFolderFrom := func(dir string) bool {
			return path.Join(dir, folder) == "." || p.Tree.HasFolder(path.Join(dir, folder))
		}
		isOwn := strings.ContainsAny(folder, "./") && (isFolderFrom(".") || isFolderFrom(path.Dir(file)))
		if !isOwn && !strings.HasPrefix(line, "-") {
			lines = append(lines, line)
		}
	}
	all := parseRequirements(lines)
	for i := range all {
		all[i].optional = strings.Contains(path.Base(file), "constraints")
	}
	return all
}

func (m pyproject) requirements() []requirement {
	lines := slices.Concat(m.Project.Dependencies, m.Tool.UV.DevDependencies)
	for _, extra := range m.Project.OptionalDependencies {
		lines = append(lines, extra...)
	}
	for _, group := range m.Groups {
		for _, entry := range group {
			if line, isPlain := entry.(string); isPlain {
				lines = append(lines, line)
			}
		}
	}
	poetry := m.Tool.Poetry
	all := parseRequirements(lines)
	all = append(all, tableRequirements(poetry.Dependencies)...)
	all = append(all, tableRequirements(poetry.DevDependencies)...)
	for _, group := range poetry.Group {
		all = append(all, tableRequirements(group.Dependencies)...)
	}
	return all
}

// tableRequirements reads Poetry's and Pipenv's form: for each name a range, a table, or a list of tables.
func tableRequirements(table map[string]any) (all []requirement) {
	for name, value := range table {
		for _, entry := range asList(value) {
			details, isTable := entry.(map[string]any)
			if !isTable {
				details = map[string]any{"version": entry}
			}
			if name != "python" && details["path"] == nil {
				all = append(all, tableRequirement(name, details))
			}
		}
	}
	return all
}

func tableRequirement(name string, details map[string]any) requirement {
	text := func(key string) string {
		value, _ := details[key].(string)
		return value
	}
	r := requirement{name: normalPythonName(name), spec: withoutSpaces(text("version")), marker: text("markers")}
	if address := cmp.Or(text("git"), text("url"), text("file")); address != "" {
		r.spec = "@" + address + "@" + cmp.Or(text("rev"), text("tag"), text("branch"), text("ref"))
	}
	r.label = strings.TrimSpace(name + " " + r.spec)
	if r.spec != "" && r.spec[0] >= '0' && r.spec[0] <= '9' {
		r.spec = "==" + r.spec
	}
	for _, extra := range asList(details["extras"]) {
		r.extras += fmt.Sprint(extra, ",")
	}
	if platform := text("platform"); platform != "" && r.marker == "" {
		r.marker = fmt.Sprintf("sys_platform == %q", platform)
	}
	if python := text("python"); python != "" && r.marker == "" {
		r.marker = fmt.Sprintf("python_full_version within %q", withoutSpaces(python))
	}
	return r
}

func setupCfgRequirements(content []byte) []requirement {
	settings := fromINI(content)
	text := settings.Section("options").Key("install_requires").String()
	for _, extra := range settings.Section("options.extras_require").Keys() {
		text += "\n" + extra.String()
	}
	return slices.DeleteFunc(parseRequirements(strings.Split(text, "\n")), func(r requirement) bool {
		return strings.HasPrefix(r.label, "file:")
	})
}

var (
	requiresList = lazy.Regexp(`(?i)requ\w*\s*=\s*\[((?:"[^"\n]*"|'[^'\n]*'|#[^\n]*|[\s,])*)\]`)
	quotedText   = lazy.Regexp(`"([^"\n]*)"|'([^'\n]*)'|#[^\n]*`)
)

// setupPyRequirements reads the lists that are written out. Only running the file would tell the rest.
func setupPyRequirements(content []byte) (all []requirement) {
	for _, list := range requiresList().FindAllSubmatch(content, -1) {
		all = append(all, parseRequirements(captures(quotedText(), list[1]))...)
	}
	return all
}

// pyproject is a pyproject.toml.
type pyproject struct {
	Project struct {
		Name                 string
		Dependencies         []string
		OptionalDependencies map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		Poetry struct {
			Name            string
			Dependencies    map[string]any
			DevDependencies map[string]any `toml:"dev-dependencies"`
			Group           map[string]struct{ Dependencies map[string]any }
		}
		UV struct {
			DevDependencies []string `toml:"dev-dependencies"`
		}
	}
}

// pipfile is Pipenv's manifest.
type pipfile struct {
	Packages    map[string]any
	DevPackages map[string]any `toml:"dev-packages"`
}
