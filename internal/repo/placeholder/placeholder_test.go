package placeholder_test

import (
	"context"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"aether/internal/repo/placeholder"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/snapshot/snapshottest"
	"aether/internal/repo/tree"
	"aether/internal/secrets"
	"aether/internal/testenv"
)

// countingStore is the real store, and counts the files that are read from it.
type countingStore struct {
	snapshot.Store
	read atomic.Int64
}

func (s *countingStore) ReadFiles(ctx context.Context, list []tree.File, visit func(int, io.Reader) error) error {
	s.read.Add(int64(len(list)))
	return s.Store.ReadFiles(ctx, list, visit)
}

func noneIsShared(string) bool { return false }

func TestEachBlobIsScannedOnce(t *testing.T) {
	w := snapshottest.New(t, "seq 10 >a; seq 20 >b; cp b c")
	dir := t.TempDir()
	for _, step := range []struct {
		script string
		reads  int64
	}{{"", 2}, {"", 0}, {"mv a d; seq 30 >e", 1}} {
		masker, err := placeholder.Open(dir)
		testenv.Must(t, err)
		store := &countingStore{Store: w.Store}
		_, err = masker.ForBaseline(t.Context(), store, w.After(step.script, secrets.Hider{}).Tree, noneIsShared)
		testenv.Must(t, err)
		if got := store.read.Load(); got != step.reads {
			t.Errorf("after %q it read %d files, want %d", step.script, got, step.reads)
		}
	}
}

func TestACredentialIsFoundWhereverItsFolderGoes(t *testing.T) {
	w := snapshottest.New(t, "mkdir -p clean/deep d/e; seq 5 >clean/deep/a; seq 6 >d/b")
	dir := t.TempDir()
	for _, step := range []struct {
		script string
		isHeld bool
	}{
		{"", false},
		{"echo " + testenv.Token + " >d/e/key", true},
		{"", true},
		{"mv d clean/deep/d", true},
		{"for f in " + dir + "/f*-*; do printf x >>$f; done; seq 7 >new", true}, // as a full disk leaves the answers
		{"rm -r clean/deep/d/e", false},
	} {
		masker, err := placeholder.Open(dir)
		testenv.Must(t, err)
		trees, err := masker.ForBaseline(t.Context(), w.Store, w.After(step.script, secrets.Hider{}).Tree, noneIsShared)
		testenv.Must(t, err)
		if got := trees.BaselineHasCredentials(); got != step.isHeld {
			t.Errorf("after %q: found is %t", step.script, got)
		}
	}
}

// masked returns a tree as the agent of a new project sees it.
func masked(t *testing.T, store snapshot.Store, unmasked *tree.Tree) *tree.Tree {
	masker, err := placeholder.Open(t.TempDir())
	testenv.Must(t, err)
	trees, err := masker.ForBaseline(t.Context(), store, unmasked, noneIsShared)
	testenv.Must(t, err)
	view, _, err := trees.Mask(t.Context(), unmasked)
	testenv.Must(t, err)
	return view
}

func TestAPlaceholderDoesNotFollowFromTheValue(t *testing.T) {
	w := snapshottest.New(t, "echo "+testenv.Token+" >a")
	unmasked := w.After("", secrets.Hider{}).Tree
	first, second := masked(t, w.Store, unmasked), masked(t, w.Store, unmasked)
	if first.ID == second.ID {
		t.Error("two projects have the same placeholder")
	}
}

func TestMaskingAndRestoringLoseNothing(t *testing.T) {
	escapedKey := strings.ReplaceAll(testenv.PrivateKey, "\n", `\n`)
	w := snapshottest.New(t, "token="+testenv.Token+`
		echo "$token $token ${token/Q/Z}" >several
		printf %s $token >bare
		echo "AETHER_PLACEHOLDER_""0123456789ab00028 $token" >beside-a-placeholder
		printf 'key = "%s"' '`+escapedKey+`' >escaped-key
		echo $token | iconv -t UTF-32BE >wide
		{ seq 45000; echo $token; seq 99999; echo $token; } >long`)
	unmasked := w.After("", secrets.Hider{}).Tree
	view := masked(t, w.Store, unmasked)
	contents, err := w.Store.ReadAll(t.Context(), view.Files)
	testenv.Must(t, err)
	for i, content := range contents {
		text := secrets.Narrow(string(content))
		if strings.Contains(text, testenv.Token[8:]) || strings.Contains(text, testenv.KeyLine[8:]) {
			t.Errorf("%s is not masked", view.Files[i].Path)
		}
	}
	moved := func(from *tree.Tree) *tree.Tree {
		var files []tree.File
		for _, file := range from.Files {
			file.Path = "moved/" + file.Path
			files = append(files, file)
		}
		return tree.New(files)
	}
	left := moved(view)
	testenv.Must(t, w.Store.Save(t.Context(), left, view))
	restored, err := placeholder.Restore(t.Context(), w.Store, unmasked, view, left)
	testenv.Must(t, err)
	for _, change := range tree.Diff(moved(unmasked), restored) {
		t.Errorf("%s differs", change.Path)
	}
}

func TestAKeyStaysMaskedWithoutItsFirstLine(t *testing.T) {
	w := snapshottest.New(t, "printf 'KEY = \"\"\"\n%s\n\"\"\"\n' '"+testenv.PrivateKey+"' >a.py")
	masker, err := placeholder.Open(t.TempDir())
	testenv.Must(t, err)
	trees, err := masker.ForBaseline(t.Context(), w.Store, w.After("", secrets.Hider{}).Tree, noneIsShared)
	testenv.Must(t, err)
	view, _, err := trees.Mask(t.Context(), w.After("sed -i /BEGIN/d a.py", secrets.Hider{}).Tree)
	testenv.Must(t, err)
	contents, err := w.Store.ReadAll(t.Context(), view.Files)
	testenv.Must(t, err)
	if body := strings.Split(testenv.PrivateKey, "\n")[1]; strings.Contains(string(contents[0]), body) {
		t.Errorf("a follow-up sees:\n%s", contents[0])
	}
}

func TestAFileTooLargeToMaskIsLeftOut(t *testing.T) {
	w := snapshottest.New(t, "touch a; { yes | head -c 34M; echo "+testenv.Token+"; } >large")
	if view := masked(t, w.Store, w.After("", secrets.Hider{}).Tree); len(view.Files) != 1 || view.File("a") == nil {
		t.Errorf("got %v", view.Files)
	}
}
