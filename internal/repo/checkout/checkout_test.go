package checkout

import (
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"aether/internal/repo/snapshot"
	"aether/internal/repo/snapshot/snapshottest"
	"aether/internal/repo/tree"
	"aether/internal/secrets"
	"aether/internal/testenv"
)

type fixture struct {
	*testing.T
	snapshottest.Workspace
	pool Pool
}

func newFixture(t *testing.T, script string) fixture {
	return fixture{t, snapshottest.New(t, script), Pool{testenv.Dir(t)}}
}

// use takes a checkout, brings it to baseline, and expects it to equal the working tree.
func (f fixture) use(kind Kind, baseline *snapshot.Baseline, with func(*Checkout)) {
	f.Helper()
	checkout, err := f.pool.Take(kind, testenv.Dir(f), baseline.ID)
	testenv.Must(f, err)
	testenv.Must(f, checkout.Sync(f.Context(), f.Store, baseline.Tree, func(file tree.File) int64 {
		mtime, _ := baseline.MTime(file)
		return mtime
	}, Extras{}))
	const list = "find . -name .git -prune -o \\( -type d -printf '%p %m\\n' -o -printf '%p %m %T@\\n' \\) | sort"
	if got, want := testenv.Shell(f, checkout.Worktree(), list), testenv.Shell(f, f.Root, list); got != want {
		f.Errorf("got\n%s\nwant\n%s", got, want)
	}
	testenv.List(f, checkout.Worktree(), testenv.AsGit).Expect(f, "the checkout", testenv.List(f, f.Root, testenv.AsGit))
	with(checkout)
	testenv.Must(f, f.pool.Return(checkout))
}

func (f fixture) git(checkout *Checkout, script string) string {
	return testenv.Shell(f, checkout.Worktree(), "export GIT_DIR=.git GIT_ALTERNATE_OBJECT_DIRECTORIES="+checkout.objectsDir()+"\n"+script)
}

func TestNothingOfAnAgentsOutlivesSync(t *testing.T) {
	f := newFixture(t, "mkdir -p d/e f; for p in a b c d/e/x f/y kept; do echo 1 >$p; done")
	baseline := f.After("", secrets.Hider{})
	var keptInode string
	f.use(Writable, baseline, func(c *Checkout) {
		_ = unix.Setxattr(c.Worktree()+"/d", "user.note", []byte("x"), 0)
		keptInode = testenv.Shell(t, c.Worktree(), `stat -c %i kept; cp -p a ../was; echo 2 >a; touch -r ../was a
			chmod 600 b; rm c; mkdir -p c/c empty; rm -r f; ln -s /tmp f; mkfifo pipe; echo x >.git/hooks/x; chmod 0 d/e c .git .`)
	})
	f.use(Writable, baseline, func(c *Checkout) {
		if got := testenv.Shell(t, c.Worktree(), "stat -c %i kept; ls .git/hooks"); got != keptInode {
			t.Errorf("got %q, want only the old inode %q", got, keptInode)
		}
		if _, err := unix.Getxattr(c.Worktree()+"/d", "user.note", nil); err == nil {
			t.Error("an attribute survives")
		}
	})
}

func TestTheRepositoryHasTheTreeAndNothingElse(t *testing.T) {
	f := newFixture(t, "mkdir -p d/e; echo before >a; echo 1 >d/e/x; ln -s a link; truncate -s 9M large; touch -d 2001-01-01 a")
	for _, script := range []string{"", "echo after >a; rm -r d; echo 1 >d; chmod +x d", "touch a"} {
		baseline := f.After(script, secrets.Hider{})
		f.use(Sealed, baseline, func(c *Checkout) {
			// diff-files does not refresh the index, so it shows any file whose recorded size or time is off.
			got := f.git(c, `git diff-files --name-only; git status --porcelain; git fsck --strict --unreachable; git rev-parse HEAD^{tree}`)
			if strings.TrimSpace(got) != baseline.ID.String() {
				t.Errorf("after %q: got %q", script, got)
			}
		})
	}
}

func TestAfterARestartContentIsNotTakenOnTrust(t *testing.T) {
	f := newFixture(t, "echo 1 >a")
	baseline := f.After("", secrets.Hider{})
	f.use(Sealed, baseline, func(c *Checkout) {
		// As a power cut leaves it: the metadata reached the disk and the data did not.
		testenv.Shell(t, c.Worktree(), `printf '\0\0' >a; touch -r `+f.Root+"/a a")
		var stat unix.Stat_t
		testenv.Must(t, unix.Lstat(c.Worktree()+"/a", &stat))
		c.manifest.Entries[0].Stamp, c.manifest.Boot = snapshot.StampOf(&stat), "an earlier boot"
		testenv.Must(t, c.manifest.Write(c.ManifestPath()))
	})
	f.use(Sealed, baseline, func(c *Checkout) {
		testenv.Must(t, os.Remove(c.ManifestPath())) // as a crash in Sync leaves it
	})
	f.use(Sealed, f.After("mv a b", secrets.Hider{}), func(*Checkout) {})
}

func TestAnAuditedCheckoutCanBeBroughtToAnyTree(t *testing.T) {
	f := newFixture(t, "mkdir -p d/e f; for p in a d.txt d/e/x d/y f/z m z; do echo 1 >$p; done")
	for _, step := range []struct{ agent, user string }{
		{"", ""},
		{"rm d/e/x", "rm -r d/e"}, // the audit keeps the folder, which is now empty
		{"rm -r f; ln -s d f", "rm -r f; echo 2 >f"},                  // the audit removes what is on the way
		{"echo 2 >m", "echo 3 >0; echo 3 >n; echo 3 >zz; rm a"},       // files come before, among and after those that stay
		{"echo x >>.git/config", "rm m; mkdir m; touch m/m; rm -r d"}, // the repository is written anew
	} {
		f.use(Writable, f.After("", secrets.Hider{}), func(c *Checkout) { testenv.Shell(t, c.Worktree(), step.agent) })
		baseline := f.After(step.user, secrets.Hider{})
		f.use(Writable, baseline, func(c *Checkout) {
			got := f.git(c, "git status --porcelain; git fsck --strict --unreachable; git rev-parse HEAD^{tree}")
			if strings.TrimSpace(got) != baseline.ID.String() {
				t.Errorf("after %q: got %q", step, got)
			}
		})
	}
}

func TestEverySyncAfterAnAgentLooksAgain(t *testing.T) {
	f := newFixture(t, "echo 1 >a")
	baseline := f.After("", secrets.Hider{})
	f.use(Writable, baseline, func(c *Checkout) {
		testenv.Shell(t, c.Worktree(), "touch left")
		c.audit.at = time.Now().Add(time.Hour)
		testenv.Must(t, c.Sync(t.Context(), f.Store, baseline.Tree, func(tree.File) int64 { return 1 }, Extras{}))
		testenv.Shell(t, c.Worktree(), "test ! -e left")
	})
}

// writeThroughMapping changes a file's first byte. On a tmpfs, reading it first keeps its times as they were.
func writeThroughMapping(t *testing.T, path string) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	testenv.Must(t, err)
	defer file.Close()
	mapped, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	testenv.Must(t, err)
	if mapped[0] != '#' {
		mapped[0] = '#'
	}
	testenv.Must(t, unix.Munmap(mapped))
}

func TestAWriteThatLeavesNoTraceInMemoryIsCapturedAndUndone(t *testing.T) {
	t.Setenv("TMPDIR", "/dev/shm")
	f := newFixture(t, "echo 1 >a")
	baseline := f.After("", secrets.Hider{})
	f.use(Writable, baseline, func(c *Checkout) {
		writeThroughMapping(t, c.Worktree()+"/a")
		writeThroughMapping(t, c.Worktree()+"/.git/config")
		worked := c.Worked(baseline.Tree)
		worked.Whole = baseline.Tree
		left, err := f.Extract(t.Context(), worked, nil, snapshot.Size{Files: 10, Bytes: 1 << 20})
		testenv.Must(t, err)
		if got, want := *left.Candidate.File("a"), tree.NewFile("a", tree.Regular, []byte("#\n")); got != want {
			t.Errorf("captured %v, want %v", got, want)
		}
	})
	f.use(Writable, baseline, func(c *Checkout) { testenv.Shell(t, c.Worktree(), "grep -x '.core.' .git/config | grep -v '#'") })
}
