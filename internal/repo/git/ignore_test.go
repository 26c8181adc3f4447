package git_test

import (
	"context"
	"testing"

	"aether/internal/problem"
	"aether/internal/repo/git"
	"aether/internal/testenv"
)

func TestAnIgnorerThatIsInterruptedReportsOnlyThat(t *testing.T) {
	root := testenv.Dir(t)
	testenv.Shell(t, root, "git init -q")
	program, err := git.Find(root)
	testenv.Must(t, err)
	ignorer := program.Open(root).Ignorer(root)
	defer ignorer.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	_, err = ignorer.Ignored(ctx, []string{"a"})
	testenv.Must(t, err)
	interrupt()
	for failures := 0; failures < 2; { // git may still answer for a moment
		if _, err := ignorer.Ignored(ctx, []string{"a"}); err != nil {
			failures++
			if other := problem.BesidesCancellation(err); other != nil {
				t.Fatalf("besides the interruption: %v", other)
			}
		}
	}
}
