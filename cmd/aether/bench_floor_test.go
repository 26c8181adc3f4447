package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"aether/images"
	"aether/internal/files"
	"aether/internal/repo/pack"
	"aether/internal/repo/tree"
	"aether/internal/secrets"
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
		f := newFloor(b, 200)
		compare(b, f.load, f.bareContainer("docker"))
	})
	b.Run("exec", func(b *testing.B) {
		f := newFloor(b, 200)
		compare(b, func() {
			f.load()
			dir := f.newDir()
			f.sandbox(dir, f.layer(dir))
			testenv.Must(b, files.RemoveAll(dir))
		}, f.bareContainer("docker"))
	})
	b.Run("run", func(b *testing.B) {
		f := newFloor(b, 200)
		compare(b, f.run, f.bareContainer("docker"))
	})
	b.Run("first-run", func(b *testing.B) {
		f := newFloor(b, 20_000)
		paths := strings.Fields(f.sh("git ls-files"))
		const add = `tree=$(mktemp -d ../tree.XXXXXX); git worktree add -q --detach "$tree"`
		const look = `git -C "$tree" status --short`
		compare(b, func() {
			f.store(paths)
			f.peer("sh", "-ec", "("+add+") & "+add+"; wait $!; "+look)()
			f.run()
		}, f.peer("sh", "-c", add))
	})
}

// floor has the bare steps of a job. All that they need has been found beforehand.
type floor struct {
	*world
	backend *native.Backend
	spec    sandbox.Spec
}

func newFloor(b *testing.B, size int) floor {
	w := filledWorld(b, "native", size)
	w.write(".git/info/exclude", "*.log\n") // check-ignore fails if it finds nothing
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

// store reads some files once, searches them for credentials, and puts them safely on the disk.
func (f floor) store(paths []string) {
	writer := pack.NewWriter(f.dir)
	defer writer.Close()
	testenv.Must(f, files.InBatches(f.Context(), len(paths), func(start, end int) error {
		for _, path := range paths[start:end] {
			content, err := os.ReadFile(filepath.Join(f.repo, path))
			if err == nil {
				secrets.Find(string(content), false)
				_, err = writer.Add(tree.KindBlob, bytes.NewReader(content), int64(len(content)))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
	testenv.Must(f, writer.Finish())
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

	f.write("new", time.Now().String())
	f.peer("git", "check-ignore", "--no-index", "--verbose", "--non-matching", "new", "a.log")()
	f.store([]string{"new"})
	f.peer("git", "config", "--list")() // for the gate

	defer (<-prepared)()
	f.sandbox(forCheck, f.layer(forCheck))
	testenv.Must(f, db.Runs.Save(f.Context(), r))
	testenv.Must(f, db.Close())
	testenv.Must(f, files.RemoveAll(forCheck))
}
