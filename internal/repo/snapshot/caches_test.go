package snapshot_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"aether/internal/files"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/snapshot/snapshottest"
	"aether/internal/secrets"
	"aether/internal/testenv"
)

// awaitCache takes snapshots until one saves a cache, which none does of what has only just changed.
func awaitCache(t *testing.T, w snapshottest.Workspace, name string) (path string) {
	t.Helper()
	path = filepath.Join(w.Root, "../state/project", name)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		w.After("", secrets.Hider{})
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	t.Fatalf("no snapshot has saved %s", name)
	return ""
}

func TestRememberedListingsHideNoChange(t *testing.T) {
	t.Parallel()
	w := snapshottest.New(t, "mkdir -p d/e; touch d/e/x; cd d; seq 1200 | split -l 1 -a 3; git add -A")
	if !files.IsOrdinaryFilesystem(w.Root) {
		t.Skip("listings are not remembered on this filesystem")
	}
	cache := awaitCache(t, w, snapshot.ListingsName)
	for _, script := range []string{
		"touch -r d ../was; echo 1 >d/new; touch -r ../was d",
		"mv d/xaaa d/renamed; rm d/xaab",
		"echo 2 >d/xaac; mv d/e e; mkdir d/e; touch d/e/other",
		"mv d moved",
		"truncate -s 100 " + cache,
	} {
		testenv.Shell(t, w.Root, script)
		time.Sleep(60 * time.Millisecond) // or no listing would be trusted
		got := w.After("", secrets.Hider{}).ID.String() + "\n"
		if want := testenv.Shell(t, w.Root, "git add -A; git write-tree"); got != want {
			t.Errorf("after %q the tree is %s, want %s", script, got, want)
		}
	}
}

func TestWhatGitTracksIsAskedAgainOnceItsIndexChanges(t *testing.T) {
	t.Parallel()
	w := snapshottest.New(t, "echo '*.log' >.gitignore; touch a.log b.log; git add -f .gitignore a.log")
	for _, step := range []struct{ script, has, lacks string }{
		{"", "a.log", "b.log"},
		{"git rm -q --cached a.log; git add -f b.log", "b.log", "a.log"},
	} {
		cache := awaitCache(t, w, snapshot.TrackedName)
		testenv.Shell(t, w.Root, step.script)
		time.Sleep(60 * time.Millisecond) // or the cache would not be looked at
		if got := w.After("", secrets.Hider{}); got.File(step.has) == nil || got.File(step.lacks) != nil {
			t.Errorf("after %q the tree has %v", step.script, got.Files)
		}
		testenv.Must(t, os.Remove(cache))
	}
}

func TestEverySnapshotIsWholeInTheStore(t *testing.T) {
	t.Parallel()
	w := snapshottest.New(t, "mkdir -p d/e f; for p in a d/e/x d/y f/z; do echo $p >$p; done")
	for _, script := range []string{"", "echo 2 >d/e/x", "rm d/y", "mv f g", "chmod +x g/z", "rm -r d; echo 1 >d", "rm -r *"} {
		id := w.After(script, secrets.Hider{}).Commit().ID
		if isWhole, err := w.Store.Holds(t.Context(), id); err != nil || !isWhole {
			t.Errorf("after %q: whole is %t, error %v", script, isWhole, err)
		}
	}
}
