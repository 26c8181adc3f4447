package checkout

import (
	"context"
	"strings"
	"testing"
	"time"

	"aether/internal/repo/tree"
	"aether/internal/secrets"
	"aether/internal/testenv"
)

func TestDamageToASealedCheckoutIsRepaired(t *testing.T) {
	for name, damage := range map[string]string{
		"the same size and mtime": "cp -p a ../was; echo 2 >a; touch -r ../was a",
		"a file removed":          "rm d/e/x",
		"a folder removed":        "rm -r d",
		"things added":            "touch new d/new; mkdir empty d/.git; mkfifo pipe",
		"modes":                   "chmod +x a; chmod 700 d .",
		"a link for a folder":     "mv d ../d; ln -s ../d d",
		"a link for the worktree": "cd ..; mv worktree moved; ln -s moved worktree; echo 2 >moved/a",
		"no worktree":             "rm -r ../worktree",
		"a hook":                  "touch .git/hooks/pre-commit",
		"the index":               ": >.git/index",
		"no repository":           "rm -r .git",
		"a pack":                  "chmod u+w ../objects/pack/*; truncate -s 20 ../objects/pack/*.pack",
		"no index of a pack":      "rm ../objects/pack/*.idx",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, "mkdir -p d/e; echo 1 >a; echo 1 >d/e/x")
			for _, edit := range []string{"", "rm -r d"} {
				f.use(Sealed, f.After("", secrets.Hider{}), func(c *Checkout) { testenv.Shell(t, c.Worktree(), "rm -rf ../d ../moved\n"+damage) })
				baseline := f.After(edit, secrets.Hider{})
				f.use(Sealed, baseline, func(c *Checkout) {
					got := f.git(c, "ls .git/hooks; git status --porcelain; git fsck --strict; git rev-parse HEAD^{tree}")
					if strings.TrimSpace(got) != baseline.ID.String() {
						t.Errorf("after %q: got %q", edit, got)
					}
				})
			}
		})
	}
}

func TestAnEarlyAuditServesUntilItExpires(t *testing.T) {
	f := newFixture(t, "echo 1 >a")
	baseline := f.After("", secrets.Hider{})
	f.use(Sealed, baseline, func(*Checkout) {})
	holder := NewHolder(f.pool, testenv.Dir(t))
	defer holder.Close()
	holder.PrepareEarly(t.Context(), Sealed, tree.ID{}, nil)
	c, err := holder.Get(Sealed, baseline.ID)
	testenv.Must(t, err)
	if !c.isIntact() {
		t.Fatal("the checkout was not audited before Get returned")
	}
	c.audit.at = time.Now().Add(-time.Second)
	testenv.Shell(t, c.Worktree(), ": >a")
	mtime, _ := baseline.MTime(baseline.Files[0])
	testenv.Must(t, c.Sync(t.Context(), f.Store, baseline.Tree, func(tree.File) int64 { return mtime }, Extras{}))
	testenv.Shell(t, c.Worktree(), "grep 1 a")
}

func TestAnEarlyAuditLeavesNoEmptyCheckout(t *testing.T) {
	dir := testenv.Dir(t)
	holder := NewHolder(Pool{testenv.Dir(t)}, dir)
	holder.PrepareEarly(t.Context(), Sealed, tree.ID{}, nil)
	holder.Close()
	if In(dir, Sealed).Exists() {
		t.Error("an empty checkout would go to the pool")
	}
}

func TestOnlyANewCheckoutIsFilledEarly(t *testing.T) {
	// Enough files for several writers, which meet in one folder; and names that sort around a slash.
	f := newFixture(t, "mkdir -p d/e d-1; touch d.txt d0 d-1/x d/e.txt; cd d/e; seq 600 | split -l 1 -a 3")
	baseline := f.After("", secrets.Hider{})
	for _, wantsFill := range []bool{true, false} {
		holder := NewHolder(f.pool, testenv.Dir(t))
		filled := false
		holder.PrepareEarly(t.Context(), Sealed, baseline.ID, func(ctx context.Context, c *Checkout) {
			filled = c.Sync(ctx, f.Store, baseline.Tree, func(tree.File) int64 { return 1 }, Extras{}) == nil
		})
		c, err := holder.Get(Sealed, baseline.ID)
		testenv.Must(t, err)
		holder.Close()
		if filled != wantsFill || !c.isIntact() {
			t.Fatalf("filled: %t, intact: %t", filled, c.isIntact())
		}
		testenv.Must(t, f.pool.Return(c))
	}
	f.use(Sealed, baseline, func(c *Checkout) {
		if got := f.git(c, "git status --porcelain; git fsck --strict; git write-tree"); got != baseline.ID.String()+"\n" {
			t.Errorf("got %q", got)
		}
	})
}
