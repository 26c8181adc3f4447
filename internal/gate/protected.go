package gate

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"aether/internal/pattern"
	"aether/internal/tree"
)

// protectedNames are files and folders, at any depth and in any case, that make something run on the host or in CI.
var protectedNames = byName(map[string][]string{
	"sets up aether": {"aether.toml"},
	"runs in CI": {
		".appveyor.yml", ".buildkite", ".circleci", ".cirrus.yml", ".drone.yml", ".gitlab-ci.yml", ".semaphore", ".teamcity", ".travis.yml",
		".woodpecker", ".woodpecker.yaml", ".woodpecker.yml", "appveyor.yml", "azure-pipelines.yml", "bitbucket-pipelines.yml", "jenkinsfile",
	},
	"runs as a git hook": {
		".githooks", ".git-hooks", ".husky", ".lefthook", ".lefthook.yml", "lefthook.yml", "lefthook-local.yml", "lefthook.yaml",
		".pre-commit-config.yaml", ".pre-commit-config.yml",
	},
	"tells git what to run or fetch":      {".gitattributes", ".gitconfig", ".gitmodules", ".lfsconfig"},
	"runs when a shell enters the folder": {".envrc", ".direnv", ".mise.toml", "mise.toml", "mise.local.toml", ".mise"},
	"sets up an editor": {
		".devcontainer", ".devcontainer.json", ".dir-locals.el", ".exrc", ".fleet", ".helix", ".idea", ".lazy.lua", ".lvimrc", ".nvim.lua",
		".nvimrc", ".run", ".vimrc", ".vscode", ".zed", "*.code-workspace", "*.sublime-project",
	},
	"sets up a coding agent": {
		".aider.conf.yml", ".claude", ".codex", ".continue", ".cursor", ".gemini", ".kiro", ".mcp.json", ".opencode", ".roo", ".windsurf",
		"opencode.json", "opencode.jsonc",
	},
})

// forgeFolders hold templates and such too. Only these parts of them are protected.
var forgeFolders = map[string][]string{
	".github": {"workflows", "actions", "hooks"}, ".gitlab": {"ci"}, ".gitea": {"workflows"}, ".forgejo": {"workflows"},
}

func byName(groups map[string][]string) map[string]string {
	reasons := map[string]string{}
	for reason, names := range groups {
		for _, name := range names {
			reasons[name] = reason
		}
	}
	return reasons
}

// protection keeps a path from changing unless a scope pattern spells out name.
type protection struct{ name, reason string }

// protectionsByName returns what protects a path for its own spelling.
func protectionsByName(file string) (found []protection) {
	names := strings.Split(file, "/")
	for i, name := range names {
		lower := strings.ToLower(name)
		reason, ok := protectedNames[lower]
		if !ok {
			reason, ok = protectedNames["*"+path.Ext(lower)]
		}
		if parts := forgeFolders[lower]; parts != nil { // as a path's last name it is a link, which could bring any of them
			reason, ok = "runs in CI", i == len(names)-1 || slices.Contains(parts, strings.ToLower(names[i+1]))
		}
		if ok {
			found = append(found, protection{name, reason})
		}
	}
	return found
}

// guarded holds the reason for each path, in lower case, that is protected for what points at it.
type guarded map[string]string

func (j *judgement) protected(ctx context.Context, before, after *view) error {
	hooks, settings, err := j.workspace.Controls(ctx, j.paths())
	if err != nil {
		return err
	}
	guards := guarded{}
	for _, v := range []*view{before, after} {
		guards.addTreeLinks(v)
		guards.addHostLinks(v)
		for _, folder := range hooks {
			guards.addFolder(v, folder, "runs as a git hook")
		}
		for _, file := range settings {
			guards.add(v, file, "is part of git's settings")
		}
	}
	for _, change := range j.changes {
		for _, p := range slices.Concat(protectionsByName(change.Path), guards.protections(change), j.repositoryProtections(change)) {
			if !j.Scope.Spells(change.Path, p.name) {
				j.refuse(change.Path, Protected, "%s; only a scope that names it allows it, such as %s", p.reason, pattern.Literal(change.Path))
			}
		}
	}
	return nil
}

// add guards where a path leads, and each link on the way.
func (g guarded) add(v *view, start, reason string) route {
	r := v.follow(start)
	for _, absolute := range append(r.links, r.end) {
		if inside, ok := v.inside(absolute); ok && g[strings.ToLower(inside)] == "" {
			g[strings.ToLower(inside)] = reason
		}
	}
	return r
}

func (g guarded) addTreeLinks(v *view) {
	for _, link := range v.links() {
		if len(protectionsByName(link.Path)) == 0 {
			continue
		}
		reason := "is what " + link.Path + " points to"
		parts := forgeFolders[strings.ToLower(path.Base(link.Path))]
		if parts == nil {
			parts = []string{"."}
		}
		for _, part := range parts {
			g.add(v, link.Path+"/"+part, reason)
		}
	}
}

// addHostLinks finds the protected paths at the root that no tree has, such as an ignored .envrc.
func (g guarded) addHostLinks(v *view) {
	entries, _ := os.ReadDir(v.root.Path()) // it was just read for the snapshot
	for _, entry := range entries {
		if name := entry.Name(); len(protectionsByName(name)) > 0 && forgeFolders[name] == nil {
			g.addFolder(v, name, "is what "+name+" points to")
		}
	}
}

// addFolder guards a path and where the links in it lead, in the tree or on the host.
func (g guarded) addFolder(v *view, start, reason string) {
	end := g.add(v, start, reason).end
	entries, _ := os.ReadDir(end) // most are missing, or files
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			g.add(v, filepath.Join(end, entry.Name()), reason)
		}
	}
	if folder, ok := v.inside(end); ok && v.tree.HasFolder(folder) {
		for _, link := range v.links() {
			if strings.HasPrefix(link.Path, folder+"/") {
				g.add(v, link.Path, reason)
			}
		}
	}
}

func (g guarded) protections(change tree.Change) (found []protection) {
	for _, candidate := range append(tree.Parents(change.Path), change.Path) {
		if reason := g[strings.ToLower(candidate)]; reason != "" {
			found = append(found, protection{path.Base(candidate), reason})
		}
	}
	// Hooks or settings that are kept in the root itself are its files, not the whole tree.
	if reason := g[""]; reason != "" && !strings.Contains(change.Path, "/") {
		found = append(found, protection{change.Path, reason})
	}
	return found
}

// repositoryParts are what git looks for, and obeys, in a folder that it takes for a bare repository.
var repositoryParts = []string{"HEAD", "commondir", "config", "config.worktree", "hooks", "objects", "refs"}

func (j *judgement) repositoryProtections(change tree.Change) (found []protection) {
	if change.New == nil {
		return nil
	}
	for _, part := range append(tree.Parents(change.Path), change.Path) {
		folder, name := path.Split(part)
		has := func(name string) bool {
			if j.to.File(folder+name) != nil || j.to.HasFolder(folder+name) {
				return true
			}
			_, err := os.Lstat(filepath.Join(j.workspace.Root, folder, name)) // an empty or ignored folder counts too
			return err == nil && j.from.File(folder+name) == nil && !j.from.HasFolder(folder+name)
		}
		if slices.Contains(repositoryParts, name) && has("HEAD") && (has("commondir") || has("objects") && has("refs")) {
			if folder != "" {
				name = path.Base(folder)
			}
			found = append(found, protection{name, "is part of a folder that git would take for a repository"})
		}
	}
	return found
}
