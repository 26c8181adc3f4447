package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aether/internal/files"
	"aether/internal/problem"
)

// Repository is a user's repository. Its own methods only read.
type Repository struct {
	runner
	gitDir string
}

// Dir returns the git directory of the repository whose top is root, or "" if root is not the top of one.
func Dir(root string) string {
	dir := filepath.Join(root, ".git")
	if info, err := os.Stat(dir); err == nil && info.Mode().IsRegular() { // a linked worktree or a submodule
		dir = readPointer(dir, "gitdir: ")
	}
	if _, err := os.Lstat(filepath.Join(dir, "HEAD")); dir == "" || err != nil {
		return ""
	}
	return dir
}

// readPointer reads a file that holds a path, which may start at the file's folder.
func readPointer(file, prefix string) string {
	content, err := os.ReadFile(file)
	path, ok := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), prefix)
	switch {
	case err != nil || !ok:
		return ""
	case filepath.IsAbs(path):
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

// Open returns the repository whose top is root, or nil if there is none.
func (p Program) Open(root string) *Repository {
	gitDir := Dir(root)
	if gitDir == "" {
		return nil
	}
	env := append(userSettings(), "GIT_DIR="+gitDir, "GIT_WORK_TREE="+root)
	return &Repository{runner: runner{program: p, dir: root, env: env}, gitDir: gitDir}
}

// commonDir returns the git directory that linked worktrees share.
func (r *Repository) commonDir() string { return commonDirOf(r.gitDir) }

// Path returns where one of the repository's shared files is, such as "config".
func (r *Repository) Path(name string) string { return filepath.Join(r.commonDir(), name) }

// IndexPath returns where the working tree's index is. Git replaces that file for every change.
func (r *Repository) IndexPath() string { return filepath.Join(r.gitDir, "index") }

// Tracked lists the paths in the index, sorted. A submodule is one path. It may use scratch, a folder.
func (r *Repository) Tracked(ctx context.Context, scratch string) ([]string, error) {
	reader, release, err := r.indexReader(scratch)
	if err != nil {
		return nil, err
	}
	defer release()
	output, err := reader.output(ctx, nil, "ls-files", "--cached", "--sparse", "-z")
	return records(output), err
}

// indexReader returns a git that can read the index without writing to the repository. The caller must call release.
func (r *Repository) indexReader(scratch string) (reader runner, release func(), err error) {
	// Expanding a sparse index would touch objects.
	reader = r.with("GIT_CONFIG_PARAMETERS='sparse.expectFilesOutsideOfPatterns=true'")
	entries, err := os.ReadDir(r.gitDir)
	if err != nil {
		return reader, nil, err
	}
	// Git touches the shared part of a split index whenever it reads it, so it gets a copy.
	shared := slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return !strings.HasPrefix(e.Name(), "sharedindex.")
	})
	if len(shared) == 0 {
		return reader, func() {}, nil
	}
	private, err := os.MkdirTemp(scratch, "index-")
	if err != nil {
		return reader, nil, err
	}
	release = func() { _ = files.RemoveAll(private) }
	names := []string{"HEAD", "index"}
	for _, entry := range shared {
		names = append(names, entry.Name())
	}
	if err := copyFiles(r.gitDir, private, names); err != nil {
		release()
		return reader, nil, err
	}
	return reader.with("GIT_DIR="+private, "GIT_COMMON_DIR="+r.commonDir()), release, nil
}

func copyFiles(from, to string, names []string) error {
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(from, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(to, name), content, 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// setting is one line of one of git's settings files.
type setting struct{ file, key, value string }

// settings lists the settings in the order that git reads them, so the last for a key counts.
func (r *Repository) settings(ctx context.Context) (all []setting, err error) {
	output, err := r.output(ctx, nil, "config", "--list", "--show-origin", "-z")
	for entry := range slices.Chunk(records(output), 2) {
		if file, inFile := strings.CutPrefix(entry[0], "file:"); inFile && len(entry) == 2 {
			key, value, _ := strings.Cut(entry[1], "\n")
			all = append(all, setting{file, key, value})
		}
	}
	return all, err
}

// Controls are the absolute paths that decide what git runs.
type Controls struct {
	Hooks    []string // folders
	Settings []string // files
	Scripts  []Script
}

// Controls returns those of this repository.
func (r *Repository) Controls(ctx context.Context) (Controls, error) {
	all, err := r.settings(ctx)
	c := Controls{Hooks: []string{filepath.Join(r.commonDir(), "hooks")}}
	for _, s := range all {
		origin := files.Resolve(r.dir, s.file)
		c.Settings = append(c.Settings, origin)
		switch key, value := s.key, s.value; {
		case value == "":
		case key == "core.hookspath":
			c.Hooks = append(c.Hooks, files.Resolve(r.dir, value))
		case strings.HasPrefix(key, "include") && strings.HasSuffix(key, ".path"): // the file may not exist yet
			c.Settings = append(c.Settings, files.Resolve(filepath.Dir(origin), value))
		case isCommandSetting(key):
			c.Scripts = append(c.Scripts, scriptsOf(r.dir, s)...)
		}
	}
	slices.Sort(c.Settings)
	c.Settings = slices.Compact(c.Settings)
	return c, err
}

// Commit returns the commit that a revision names.
func (r *Repository) Commit(ctx context.Context, revision string) (string, error) {
	commit, err := r.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if exitCode(err) != 0 {
		return "", problem.New(problem.Usage, "%q is not a commit in this repository", revision).
			Hint("see `git branch --all`; a remote's branch must be fetched first")
	}
	return commit, err
}

// Messages returns those of the commits that tip has and base lacks, the oldest first. It passes over merges.
func (r *Repository) Messages(ctx context.Context, base, tip string) ([]string, error) {
	output, err := r.output(ctx, nil, "rev-list", "--no-merges", "--reverse",
		"--no-commit-header", "--encoding=UTF-8", "--format=%B%x00", base+".."+tip)
	messages := records(output)
	for i := range messages {
		messages[i] = strings.TrimSpace(messages[i])
	}
	return messages, err
}

// MergeBase returns the newest commit that two others share.
func (r *Repository) MergeBase(ctx context.Context, a, b string) (string, error) {
	commit, err := r.line(ctx, "merge-base", a, b)
	if exitCode(err) == 1 {
		return "", problem.New(problem.Usage, "%.12s and %.12s have no history in common", a, b).
			Hint("in a shallow clone, run `git fetch --unshallow`")
	}
	return commit, err
}
