package snapshot

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"aether/internal/git"
	"aether/internal/phrase"
	"aether/internal/problem"
	"aether/internal/secrets"
	"aether/internal/shelf"
	"aether/internal/tree"
	"aether/sandbox"
)

// History is a commit with its ancestors and their tags, and nothing else of the repository. It stays until Close.
type History struct {
	Commit, Tree tree.ID
	Branch       string   // its full name
	Tags         []string // each as "OBJECT NAME"
	Shallow      []byte   // git's file of that name
	objects      *shelf.Item
}

// Objects returns the folder of the history's git objects.
func (h *History) Objects() string { return h.objects.Path }

// Close accepts nil.
func (h *History) Close() {
	if h != nil {
		h.objects.Close()
	}
}

// maxHistoryPacks is how often a history is added to before it is made anew.
const maxHistoryPacks = 40

// History returns a commit's, unless that holds a hidden file. Hidden has those of the baseline.
func (w *Workspace) History(ctx context.Context, commit string, hider secrets.Hider, hidden []string) (_ *History, err error) {
	h := &History{}
	if h.Commit, err = tree.ParseID(commit); err != nil {
		return nil, problem.New(problem.Usage, "--history does not work in a SHA-256 repository")
	}
	root, treeErr := w.Repository.TreeOf(ctx, commit)
	branch, branchErr := w.Repository.Branch(ctx)
	h.Tags, err = w.Repository.Tags(ctx, commit)
	if err := cmp.Or(treeErr, branchErr, err, h.Tree.UnmarshalText([]byte(root))); err != nil {
		return nil, err
	}
	if h.Branch = branch; !strings.HasPrefix(branch, "refs/heads/") || !tree.IsSafePath(branch) {
		h.Branch = "refs/heads/main"
	}
	h.Shallow, _ = os.ReadFile(w.Repository.Path("shallow")) // most repositories have none
	kept := shelf.Shelf{Dir: filepath.Join(w.dir, HistoryFolder), Keep: 2}
	rules := shelf.Name(hider, hidden, h.Shallow)
	h.objects, err = kept.Ensure(fmt.Sprintf("%s-%s-%s", rules, commit, shelf.Name(h.Tags)), func(dir string) error {
		revisions := []string{commit}
		for _, tag := range h.Tags {
			revisions = append(revisions, strings.Fields(tag)[0])
		}
		// What an earlier commit of the branch had is known to be clean, and is packed already.
		for _, name := range kept.Names() {
			parts := strings.Split(name, "-")
			if packs, _ := os.ReadDir(filepath.Join(kept.Dir, name, "pack")); parts[0] != rules || len(packs) > 2*maxHistoryPacks || !w.Repository.IsAncestor(ctx, parts[1], commit) {
				continue
			} else if earlier := kept.Get(name); earlier != nil {
				defer earlier.Close()
				if err := sandbox.Clone(earlier.Path, dir, sandbox.LinkFile, nil); err != nil {
					return err
				}
				revisions = append(revisions, "^"+parts[1])
				break
			}
		}
		if err := w.refuseHidden(ctx, revisions, hider, hidden); err != nil {
			return err
		}
		base := filepath.Join(dir, "pack", "pack-"+strings.ToLower(rand.Text()))
		if _, err := sandbox.MakeFolders(dir, "/pack"); err != nil {
			return err
		} else if err := w.Repository.Pack(ctx, revisions, base); err != nil {
			return err
		}
		return errors.Join(sandbox.Own(base+".pack"), sandbox.Own(base+".idx"))
	})
	if _, isGits := errors.AsType[*git.Error](err); isGits {
		return nil, problem.New(problem.Usage, "read the history: %w", err).Hint("a partial clone lacks old files; fetch them with `git fetch --refetch --no-filter`")
	}
	return h, err
}

func (w *Workspace) refuseHidden(ctx context.Context, revisions []string, hider secrets.Hider, hidden []string) error {
	entries, err := w.Repository.EverWritten(ctx, revisions)
	if err != nil {
		return err
	}
	var objects, paths, found []string
	for _, entry := range entries {
		objects, paths = append(objects, entry.Object), append(paths, entry.Path)
	}
	encrypted, err := w.Encrypted(ctx, slices.Compact(slices.Sorted(slices.Values(paths))))
	if err != nil {
		return err
	}
	var reader sniffer
	err = w.Repository.Read(ctx, objects, func(i int, content io.Reader) error {
		_, credential := reader.sniff(tree.File{Path: paths[i], Mode: entries[i].Mode, Size: secrets.HeadSize}, content)
		_, isHiddenNow := slices.BinarySearch(hidden, paths[i])
		if hider.Hides(paths[i], secrets.Traits{Tracked: true, Credential: credential, Secret: encrypted[paths[i]] || isHiddenNow}) {
			found = append(found, paths[i])
		}
		return nil
	})
	if found = slices.Compact(slices.Sorted(slices.Values(found))); err == nil && found != nil {
		return problem.New(problem.Usage, "--history would show the sandbox %s that the branch's history holds: %s", phrase.Count(len(found), "hidden file"), phrase.Few(found)).
			Hint("leave out --history; if such a file never held a secret, name it with --public")
	}
	return err
}

// HistoryFolder is where, in a workspace's state, copies of the history are kept.
const HistoryFolder = "history"
