package main

import (
	"path/filepath"
	"testing"

	"aether/images"
	"aether/internal/testenv"
	"aether/sandbox"
	"aether/sandbox/native"
	"aether/seccomp"
)

// BenchmarkFloor times only the steps that a job cannot do without or overlap, beside that job's usual peer.
func BenchmarkFloor(b *testing.B) {
	for name, sandboxes := range map[string]int{"start": 0, "exec": 1, "run": 2} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b, "native", "")
			bare := w.bareSandbox(b)
			compare(b, func() {
				w.aether(0, "version")
				for range sandboxes {
					bare()
				}
			}, w.bareContainer("docker"))
		})
	}
	b.Run("first-run", func(b *testing.B) {
		w := filledWorld(b, "native", 20_000)
		const add = `git worktree add -q --detach "$(mktemp -d ../tree.XXXXXX)"`
		const hash = "git ls-files | git hash-object --stdin-paths >/dev/null"
		compare(b, w.peer("sh", "-ec", hash+"; "+add+" & "+add+"; wait $!"), w.peer("sh", "-c", add))
	})
}

// bareSandbox returns a native sandbox for `true`, with the usual limits, and with no tree, toolchain or state.
func (w *world) bareSandbox(b *testing.B) func() {
	backend := native.New(filepath.Join(filepath.Dir(w.program), "aether-init"))
	image, err := images.Host(images.Tools{})
	testenv.Must(b, err)
	profile, err := seccomp.Default()
	testenv.Must(b, err)
	limits := sandbox.Limits{Memory: 4 << 30, Processes: 4096}
	return func() {
		spec := sandbox.Spec{Dir: testenv.Dir(b), Image: image, Args: []string{"true"}, Seccomp: profile, Limits: limits}
		if exit, err := backend.Run(b.Context(), spec); err != nil || exit.Code != 0 {
			b.Fatalf("exit code %d, error %v", exit.Code, err)
		}
	}
}
