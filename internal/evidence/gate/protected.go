package gate

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"aether/internal/files"
	"aether/internal/pattern"
	"aether/internal/repo/git"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
	"aether/orchestrator/run"
)

// protectedTargets holds the reason for each path, in lower case, that is protected for what points at it.
type protectedTargets map[string]string

// checkProtected refuses a change to a path that makes something run on the host or in CI, unless the scope names it.
func (c *checker) checkProtected(ctx context.Context, before, after *view) error {
	controls, err := c.workspace.Controls(ctx, c.paths())
	if err != nil {
		return err
	}
	guards, scripts, err := c.findTargets(ctx, controls, before, after)
	if err != nil {
		return err
	}

	for _, change := range c.changes {
		found := slices.Concat(
			protectionsByName(change.Path),
			guards.protections(change),
			c.repositoryProtections(change),
		)
		if reason := scripts[strings.ToLower(change.Path)]; reason != "" {
			found = append(found, protection{path.Base(change.Path), reason})
		}
		for _, p := range found {
			if !c.policy.spells(change.Path, p.name) {
				c.refuse(change.Path, run.RuleProtected,
					"%s; only a scope that names it allows it, such as %s", p.reason, pattern.Literal(change.Path))
			}
		}
	}
	return nil
}

// findTargets finds what git's hooks and settings, and the paths with protected names, lead to in either view.
// Guards protects all that lies under its paths too. Scripts does not, since a command also names the folders
// that it works on.
func (c *checker) findTargets(
	ctx context.Context, controls git.Controls, before, after *view,
) (guards, scripts protectedTargets, err error) {
	starts, err := c.protectedOnHost(ctx, before.root)
	if err != nil {
		return nil, nil, err
	}
	for _, link := range slices.Concat(before.links(), after.links()) {
		starts = append(starts, link.Path)
	}
	guards = protectedTargets{}
	scripts = protectedTargets{}
	for _, v := range []*view{before, after} {
		t := tracer{view: v, guards: guards, seen: map[string]bool{}}
		for _, folder := range controls.Hooks {
			t.trace(folder, "runs as a git hook")
		}
		for _, file := range controls.Settings {
			t.trace(file, "is part of git's settings")
		}
		for _, script := range controls.Scripts {
			reason := "is run by git's setting " + settingName(script.Setting)
			if script.Whole {
				t.trace(script.Path, reason)
			} else {
				scripts.addRoute(v, v.follow(script.Path), reason)
			}
		}
		for _, start := range starts {
			if ctx.Err() != nil {
				return nil, nil, context.Cause(ctx)
			}
			if len(protectionsByName(start)) > 0 {
				t.traceProtected(start)
			}
		}
	}
	return guards, scripts, nil
}

// protectedOnHost finds the protected paths in the tree's folders, ignored ones such as a private .envrc among them.
func (c *checker) protectedOnHost(ctx context.Context, root *files.Folder) ([]string, error) {
	listings := c.workspace.Listings(root)
	found := make([][]string, len(c.from.Folders))
	err := files.InBatches(ctx, len(found), func(start, end int) error {
		for i := start; i < end; i++ {
			found[i] = protectedIn(listings, c.workspace.Root, c.from.Folders[i].Path)
		}
		return nil
	})
	return slices.Sorted(slices.Values(slices.Concat(found...))), err
}

// protectedIn lists the folders and links with protected names in one folder under root.
func protectedIn(listings *snapshot.Listings, root, folder string) (found []string) {
	opened, err := files.OpenFolder(filepath.Join(root, folder))
	if err != nil { // it may have gone since
		return nil
	}
	defer opened.Close()
	names, _ := listings.Names(opened)
	for _, name := range names {
		if len(protectionsByName(name)) == 0 {
			continue
		}
		if stat, err := opened.Lstat(name); err == nil && stat.Mode&syscall.S_IFMT != syscall.S_IFREG {
			found = append(found, path.Join(folder, name))
		}
	}
	return found
}

// tracer guards all that some paths lead to, in one view.
type tracer struct {
	view   *view
	guards protectedTargets
	seen   map[string]bool
}

func (t tracer) traceProtected(start string) {
	parts := forgeFolders[strings.ToLower(path.Base(start))]
	if parts == nil {
		parts = []string{"."}
	}
	for _, part := range parts {
		t.trace(start+"/"+part, "is what "+start+" points to")
	}
}

// trace guards where a path leads, each link on the way, and where the links in that folder lead.
func (t tracer) trace(start, reason string) {
	r := t.view.follow(start)
	t.guards.addRoute(t.view, r, reason)
	folder, inside := t.view.inside(r.end)
	if t.seen[r.end] || !inside && !filepath.IsAbs(start) { // only git's own folders are searched outside the root
		return
	}
	t.seen[r.end] = true
	entries, _ := os.ReadDir(r.end) // most are missing, or files
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			link, _ := filepath.Rel(t.view.root.Path(), filepath.Join(r.end, entry.Name())) // both are absolute
			t.trace(link, reason)
		}
	}
	for _, file := range t.view.tree.Under(folder) {
		if file.Mode == tree.Symlink {
			t.trace(file.Path, reason)
		}
	}
}

// addRoute guards a route's end, and each link on the way.
func (g protectedTargets) addRoute(v *view, r route, reason string) {
	for _, absolute := range append(r.links, r.end) {
		// One that is protected by its name keeps that name for a scope to spell.
		inside, ok := v.inside(absolute)
		key := strings.ToLower(inside)
		if ok && g[key] == "" && len(protectionsByName(inside)) == 0 {
			g[key] = reason
		}
	}
}

// settingName leaves the address out of a key such as credential.URL.helper, since that may have a login in it.
func settingName(key string) string {
	if strings.HasPrefix(key, "credential.") {
		return "credential.helper"
	}
	return key
}

func (g protectedTargets) protections(change tree.Change) (found []protection) {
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

func (c *checker) repositoryProtections(change tree.Change) (found []protection) {
	if change.New == nil {
		return nil
	}
	for _, part := range append(tree.Parents(change.Path), change.Path) {
		folder, name := path.Split(part)
		has := func(name string) bool {
			if c.to.File(folder+name) != nil || c.to.HasFolder(folder+name) {
				return true
			}
			// An empty or ignored folder counts too.
			_, err := os.Lstat(filepath.Join(c.workspace.Root, folder, name))
			return err == nil && c.from.File(folder+name) == nil && !c.from.HasFolder(folder+name)
		}
		if slices.Contains(repositoryParts, name) && has("HEAD") && (has("commondir") || has("objects") && has("refs")) {
			// Every scope spells some folder's name, so that counts only if it is plainly a repository's.
			wasRepository := folder != "" && c.from.File(folder+"HEAD") != nil && c.from.HasFolder(folder+"objects")
			if strings.HasSuffix(folder, ".git/") || wasRepository {
				name = path.Base(folder)
			}
			found = append(found, protection{name, "is part of a folder that git would take for a repository"})
		}
	}
	return found
}

// checkWorktrees protects the repository's other worktrees that lie inside this one.
func (c *checker) checkWorktrees(root *files.Folder) {
	worktrees := snapshot.WorktreesIn(root)
	for _, change := range c.changes {
		if folder := worktrees.Around(change.Path); folder != "" {
			c.refuse(change.Path, run.RuleProtected, "is in %s, which is %s", folder, run.AnotherWorktree)
		}
	}
}
