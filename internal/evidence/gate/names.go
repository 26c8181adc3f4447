package gate

import (
	"path"
	"slices"
	"strings"
	"sync"

	"aether/internal/lazy"
	"aether/internal/pattern"
)

// protectedNames are files and folders, at any depth and in any case, that make something run on the host or in CI.
// They are listed by the reason for each.
var protectedNames = map[string][]string{
	"sets up aether": {"aether.toml"},
	"runs in CI": {
		".appveyor.yml", ".buildkite", ".circleci", ".cirrus.yml", ".drone.yml", ".gitlab-ci.yml", ".semaphore",
		".teamcity", ".travis.yml", ".woodpecker", ".woodpecker.yaml", ".woodpecker.yml", "appveyor.yml",
		"azure-pipelines.yml", "bitbucket-pipelines.yml", "jenkinsfile",
	},
	"runs as a git hook": {
		".githooks", ".git-hooks", ".husky", ".lefthook", ".lefthook-local",
		".pre-commit-config.yaml", ".pre-commit-config.yml",
	},
	"tells git what to run or fetch":      {".gitattributes", ".gitconfig", ".gitmodules", ".lfsconfig"},
	"runs when a shell enters the folder": {".envrc", ".direnv", ".mise"},
	"sets up an editor": {
		".devcontainer", ".devcontainer.json", ".dir-locals.el", ".exrc", ".fleet", ".helix", ".idea", ".lazy.lua",
		".lvimrc", ".nvim.lua", ".nvimrc", ".run", ".vimrc", ".vscode", ".zed", "*.code-workspace", "*.sublime-project",
	},
	"sets up a coding agent": {
		".aider.conf.yml", ".claude", ".codex", ".continue", ".cursor", ".gemini", ".kiro", ".mcp.json", ".opencode",
		".roo", ".windsurf", "opencode.json", "opencode.jsonc",
	},
}

// reasonsByName is protectedNames the other way round.
var reasonsByName = sync.OnceValue(func() map[string]string {
	reasons := map[string]string{}
	for reason, names := range protectedNames {
		for _, name := range names {
			reasons[name] = reason
		}
	}
	return reasons
})

// toolSettings matches the settings files of lefthook and mise, from some folder down.
// They have many names, and the tools run what they say.
var toolSettings = lazy.Regexp(`^(\.?lefthook(-local)?\.(ya?ml|toml|jsonc?)` +
	`|\.?mise(\.[^/]+)?\.toml` +
	`|mise/(config[^/]*\.toml|conf\.d/.*))$`)

// forgeFolders hold templates and such too. Only these parts of them are protected.
var forgeFolders = map[string][]string{
	".github":  {"workflows", "actions", "hooks"},
	".gitlab":  {"ci"},
	".gitea":   {"workflows"},
	".forgejo": {"workflows"},
}

// protection keeps a path from changing unless a scope pattern spells out name.
type protection struct{ name, reason string }

// protectionsByName returns what protects a path for its own spelling.
func protectionsByName(file string) (found []protection) {
	for rest, hasMore := file, true; hasMore; {
		fromHere := rest
		var name string
		name, rest, hasMore = strings.Cut(rest, "/")
		lower := strings.ToLower(name)
		reason, ok := reasonsByName()[lower]
		if !ok {
			reason, ok = reasonsByName()["*"+path.Ext(lower)]
		}
		mayBeTool := strings.Contains(lower, "lefthook") || strings.Contains(lower, "mise")
		if mayBeTool && toolSettings().MatchString(strings.ToLower(fromHere)) {
			reason = "sets up a tool that runs it unasked"
			ok = true
		}
		if parts := forgeFolders[lower]; parts != nil {
			// As a path's last name it is a link, which could bring any of the parts.
			reason = "runs in CI"
			next, _, _ := strings.Cut(rest, "/")
			ok = !hasMore || slices.Contains(parts, strings.ToLower(next))
		}
		if ok {
			found = append(found, protection{name, reason})
		}
	}
	return found
}

// Protects returns why the paths that a pattern names are protected under a scope, or "" if they are not.
// It goes by their names alone; a change can still be refused for what points at it.
func Protects(wanted string, scope pattern.Set) string {
	for _, p := range protectionsByName(strings.TrimSuffix(wanted, "/**")) {
		if !scope.Spells(wanted, p.name) && !scope.Spells(wanted+"/**", p.name) {
			return p.reason
		}
	}
	return ""
}

// spells reports whether each of the policy's scopes names a protected path.
func (p Policy) spells(path, name string) bool {
	return p.Scope.Spells(path, name) && (p.Outer == nil || p.Outer.Spells(path, name))
}
