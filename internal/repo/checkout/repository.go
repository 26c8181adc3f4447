package checkout

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"aether/internal/dircache"
	"aether/internal/files"
	"aether/internal/pattern"
	"aether/internal/repo/git"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
)

// A file's inode and ctime differ under an overlay or in a copy; git must not take that for a change.
const repositoryConfig = `[core]
	repositoryformatversion = 0
	filemode = true
	checkStat = minimal
	trustctime = false
[user]
	name = Aether
	email = aether@localhost
[gc]
	auto = 0
[maintenance]
	auto = false
`

// Extras is what a checkout's git repository has besides its tree.
type Extras struct {
	History *snapshot.History // if set, the tree is a commit on top of it
	// Branch is the one that HEAD is on. "HEAD" stands for none, and "" for the history's, or else main.
	Branch  string
	Exclude []string // paths at which something will be mounted
}

func (e Extras) digest() string {
	if e.History == nil && e.Exclude == nil && e.Branch == "" {
		return ""
	}
	if h := e.History; h != nil {
		return dircache.Name(e.Exclude, e.Branch, h.Commit, h.Branch, h.Tags, h.Shallow)
	}
	return dircache.Name(e.Exclude, e.Branch)
}

// writeRepository gives the worktree a new git repository whose HEAD has the tree t.
func writeRepository(root *files.Folder, t *tree.Tree, entries []snapshot.Entry, extras Extras) error {
	if err := root.RemoveAll(".git"); err != nil {
		return err
	}
	cursor := folderCursor{root: root}
	defer cursor.close()
	for _, folder := range []string{".git/hooks/", ".git/refs/heads/"} {
		if _, err := cursor.enter(folder); err != nil {
			return err
		}
	}
	return writeGitFiles(root, repositoryFiles(t, extras), entries)
}

// moveHead is writeRepository for one that is intact, and was written with the same extras and no history.
func moveHead(root *files.Folder, t *tree.Tree, entries []snapshot.Entry, extras Extras) error {
	contents := repositoryFiles(t, extras)
	head := []byte(t.Commit().ID.String() + "\n")
	maps.DeleteFunc(contents, func(_ string, content []byte) bool { return !bytes.Equal(content, head) })
	for _, file := range append(slices.Collect(maps.Keys(contents)), "index") {
		if err := root.In(".git/"+file, (*files.Folder).RemoveAll); err != nil {
			return err
		}
	}
	return writeGitFiles(root, contents, entries)
}

// writeGitFiles makes the index, and other files in .git by their paths from there.
func writeGitFiles(root *files.Folder, contents map[string][]byte, entries []snapshot.Entry) error {
	cursor := folderCursor{root: root}
	defer cursor.close()
	for _, file := range slices.Sorted(maps.Keys(contents)) {
		folder, name := path.Split(".git/" + file)
		parent, err := cursor.enter(folder)
		if err != nil {
			return err
		}
		if err := create(parent, name, tree.Regular, bytes.NewReader(contents[file])); err != nil {
			return err
		}
	}
	parent, err := cursor.enter(".git/")
	if err != nil {
		return err
	}
	return createFile(parent, "index", tree.Regular, func(to io.Writer) error { return writeIndex(to, entries) })
}

// repositoryFiles returns the content of each file in .git but the index, by its path from there.
func repositoryFiles(t *tree.Tree, extras Extras) map[string][]byte {
	contents := map[string][]byte{"config": []byte(repositoryConfig), "info/attributes": []byte(git.RawAttributes)}
	branch := "refs/heads/main"
	head := t.Commit().ID
	alternates := objectsPath + "\n"
	if h := extras.History; h != nil {
		branch = h.Branch
		head = h.Commit
		alternates += historyPath + "\n"
		if h.Tree != t.ID { // else `git describe` says just what it does on the host
			commit := t.Commit(h.Commit)
			head = commit.ID
			contents["objects/"+head.String()[:2]+"/"+head.String()[2:]] = looseCommit(commit)
		}
		for _, tag := range h.Tags {
			contents["packed-refs"] = append(contents["packed-refs"], tag+"\n"...)
		}
		if h.Shallow != nil {
			contents["shallow"] = h.Shallow
		}
	}
	for _, excluded := range extras.Exclude {
		contents["info/exclude"] = append(contents["info/exclude"], "/"+pattern.Literal(excluded)+"\n"...)
	}
	if named := "refs/heads/" + extras.Branch; extras.Branch != "" && tree.IsSafePath(named) {
		branch = named
	}
	if extras.Branch == "HEAD" {
		contents["HEAD"] = []byte(head.String() + "\n")
	} else {
		contents["HEAD"] = []byte("ref: " + branch + "\n")
		contents[branch] = []byte(head.String() + "\n")
	}
	contents["objects/info/alternates"] = []byte(alternates)
	return contents
}

func looseCommit(commit tree.Object) []byte {
	var object bytes.Buffer
	deflate := zlib.NewWriter(&object)
	fmt.Fprintf(deflate, "commit %d\x00%s", len(commit.Data), commit.Data)
	_ = deflate.Close() // a buffer takes all
	return object.Bytes()
}
