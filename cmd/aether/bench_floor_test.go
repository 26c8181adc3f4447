package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"aether/images"
	"aether/internal/files"
	"aether/internal/repo/pack"
	"aether/internal/repo/tree"
	"aether/internal/state/store"
	"aether/internal/testenv"
	"aether/internal/toolchain"
	"aether/orchestrator/run"
	"aether/sandbox"
	"aether/sandbox/native"
	"aether/seccomp"
)

// BenchmarkFloor times only the steps that a job cannot do without or overlap, beside that job's usual peer.
func BenchmarkFloor(b *testing.B) {
	b.Run("start", func(b *testing.B) {
		f := newFloor(b)
		compare(b, f.load, f.bareContainer("docker"))
	})
	b.Run("exec", func(b *testing.B) {
		f := newFloor(b)
		compare(b, func() {
			f.load()
			dir := f.newDir()
			f.sandbox(dir, f.layer(dir))
			testenv.Must(b, files.RemoveAll(dir))
		}, f.bareContainer("docker"))
	})
	b.Run("run", func(b *testing.B) {
		f := newFloor(b)
		compare(b, f.run, f.bareContainer("docker"))
	})
	b.Run("first-run", func(b *testing.B) {
		w := filledWorld(b, "native", 20_000)
		const add = `git worktree add -q --detach "$(mktemp -d ../tree.XXXXXX)"`
		const hash = "git ls-files | git hash-object --stdin-paths >/dev/null"
		compare(b, w.peer("sh", "-ec", hash+"; "+add+" & "+add+"; wait $!"), w.peer("sh", "-c", add))
	})
}

// floor has the bare steps of a job. All that they need has been found beforehand.
type floor struct {
	*world
	backend *native.Backend
	spec    sandbox.Spec
}

func newFloor(b *testing.B) floor {
	w := filledWorld(b, "native", 200)
	project := &toolchain.Project{Root: w.repo, Folder: ".", Tree: tree.New(nil), Tracks: func(string) bool { return false }}
	found, err := project.Environment()
	testenv.Must(b, err)
	image, err := images.Host(toolchain.WithSettings(found.Tools, toolchain.SystemSettings(testenv.Dir(b))))
	testenv.Must(b, err)
	profile, err := seccomp.Default()
	testenv.Must(b, err)
	limits := sandbox.Limits{Memory: 4 << 30, Processes: 4096}
	return floor{
		world:   w,
		backend: native.New(filepath.Join(filepath.Dir(w.program), "aether-init")),
		spec:    sandbox.Spec{Image: image, Args: []string{"true"}, Seccomp: profile, Limits: limits},
	}
}

func (f floor) load() { f.aether(0, "version") }

func (f floor) newDir() string {
	dir, err := os.MkdirTemp(f.dir, "")
	testenv.Must(f, err)
	return dir
}

// layer returns a throwaway view of the repository, which keeps its files in dir.
func (f floor) layer(dir string) sandbox.Mount {
	layer, err := sandbox.NewLayer(f.repo, filepath.Join(dir, "layer"))
	testenv.Must(f, err)
	return layer.At(f.repo)
}

// sandbox runs `true` with the host's toolchains, the usual limits and a worktree.
func (f floor) sandbox(dir string, worktree sandbox.Mount) {
	spec := f.spec
	spec.Dir, spec.Mounts = dir, []sandbox.Mount{worktree}
	if exit, err := f.backend.Run(f.Context(), spec); err != nil || exit.Code != 0 {
		f.Fatalf("exit code %d, error %v", exit.Code, err)
	}
}

// run has the steps of a run that must follow one another.
func (f floor) run() {
	f.load()
	db, err := store.Open(f.Context(), filepath.Join(f.dir, "runs.db"))
	testenv.Must(f, err)
	r := &run.Run{Status: run.Running}
	testenv.Must(f, db.Runs.Add(f.Context(), r, run.Settings{}, ""))

	forAgent, forCheck := f.newDir(), f.newDir()
	prepared := make(chan func())
	go func() { prepared <- f.backend.Prepare(forCheck, f.spec.Limits) }()
	f.sandbox(forAgent, sandbox.Mount{Kind: sandbox.Writable, Source: f.repo, Target: f.repo})

	f.peer("git", "ls-files", "--others", "--exclude-standard", "new")() // is the new file ignored?
	writer := pack.NewWriter(f.dir)
	defer writer.Close()
	content := time.Now().String()
	_, err = writer.Add(tree.KindBlob, strings.NewReader(content), int64(len(content)))
	testenv.Must(f, err)
	testenv.Must(f, writer.Finish())
	f.peer("git", "config", "--list")() // for the gate

	defer (<-prepared)()
	f.sandbox(forCheck, f.layer(forCheck))
	testenv.Must(f, db.Runs.Save(f.Context(), r))
	testenv.Must(f, db.Close())
	testenv.Must(f, files.RemoveAll(forCheck))
}
