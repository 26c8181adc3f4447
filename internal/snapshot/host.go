package snapshot

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"aether/internal/files"
	"aether/internal/secrets"
	"aether/internal/tree"
)

// Encrypted returns those of paths that git-crypt keeps secret. They need not exist.
func (w *Workspace) Encrypted(ctx context.Context, paths []string) (map[string]bool, error) {
	// Asking git about every path is slow, and few repositories use git-crypt.
	if w.Repository == nil || !slices.ContainsFunc(append(foldersOf(paths), ""), w.mentionsCrypt) {
		return nil, nil
	}
	list, err := w.Repository.Encrypted(ctx, paths)
	encrypted := map[string]bool{}
	for _, path := range list {
		encrypted[path] = filepath.Base(path) != ".gitattributes"
	}
	return encrypted, err
}

func (w *Workspace) mentionsCrypt(folder string) bool {
	attributes, _ := os.ReadFile(filepath.Join(w.Root, folder, ".gitattributes")) // most folders have none
	return bytes.Contains(attributes, []byte("git-crypt"))
}

// foldersOf lists every folder above one of paths, once, without the root.
func foldersOf(paths []string) []string {
	var folders []string
	seen := map[string]bool{".": true}
	for _, path := range paths {
		for folder := filepath.Dir(path); !seen[folder]; folder = filepath.Dir(folder) {
			folders, seen[folder] = append(folders, folder), true
		}
	}
	return folders
}

// HoldsCredential reports whether the working tree has a credential file at path, going by its content.
func (w *Workspace) HoldsCredential(path string) bool {
	root, err := files.OpenFolder(w.Root)
	if err != nil {
		return false
	}
	defer root.Close()
	content, _, err := Open(root, path, tree.Regular)
	if err != nil {
		return false
	}
	defer content.Close()
	head, _ := io.ReadAll(io.LimitReader(content, secrets.HeadSize))
	return secrets.HoldsCredential(path, head)
}

// Controls returns the absolute paths that decide what git runs on the host, for the workspace's
// repository and every nested one that holds one of paths: hook folders, and settings files.
func (w *Workspace) Controls(ctx context.Context, paths []string) (hooks, settings []string, err error) {
	for _, folder := range append(foldersOf(paths), "") {
		if repository := w.program.Open(filepath.Join(w.Root, folder)); repository != nil {
			moreHooks, moreSettings, err := repository.Controls(ctx)
			if err != nil {
				return nil, nil, err
			}
			hooks, settings = append(hooks, moreHooks...), append(settings, moreSettings...)
		}
	}
	return hooks, settings, nil
}

// IsPrivate reports whether path lies in aether's own state, which a user may keep inside the working tree.
func (w *Workspace) IsPrivate(path string) bool {
	return w.private != "" && files.Within(path, w.private)
}
