package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"aether/internal/testenv"
	"aether/orchestrator/run"
)

// expectUnread lets a script make a change, and checks its status and which of its files no check has opened.
func (w *world) expectUnread(script string, status run.Status, unread []string, flags ...string) {
	w.Helper()
	r := w.json(exitForStatus[status], "run", append(flags, "--", "sh", "-ec", script)...)
	if r.Status != status || r.Coverage == nil || !slices.Equal(r.Coverage.Unread, unread) {
		w.Errorf("after %q it is %s with %+v; want %s, and unread: %v", script, r.Status, r.Coverage, status, unread)
	}
}

const scriptsProject = `
	echo 'used() { :; }' >used.sh; echo 'echo one' >spare.sh
	echo '. ./used.sh; used; ls -l; git status --short' >test.sh
	printf 'test:\n\tsh test.sh\n' >Makefile`

func TestAChangeThatNoCheckOpensIsUnverified(t *testing.T) {
	t.Parallel()
	onEachBackend(t, func(t *testing.T, backend string) {
		w := newWorld(t, backend, scriptsProject)
		w.expectUnread("echo true >>spare.sh", run.Unverified, []string{"spare.sh"})
		w.expectUnread("echo true | tee -a spare.sh used.sh", run.Verified, []string{"spare.sh"})
	})
}

func TestUnreadFilesAreFoundForAnOrdinaryUserUnderAStrictProfile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", scriptsProject)
	w.leaveRoot()
	w.expectUnread("echo true >>spare.sh", run.Unverified, []string{"spare.sh"}, "--seccomp", "strict")
}

func TestGitWorksUnderAProfileFromAFile(t *testing.T) {
	t.Parallel()
	const check = "git grep -q used"
	w := newWorld(t, "native", scriptsProject)
	w.write("wide.json", `{"defaultAction": "SCMP_ACT_ALLOW"}`, "narrow.json", `{"defaultAction": "SCMP_ACT_ALLOW",
		"syscalls": [{"names": ["memfd_create"], "action": "SCMP_ACT_KILL_PROCESS"}]}`)
	w.expectUnread("echo true >>spare.sh", run.Verified, []string{"spare.sh"}, "--check-cmd", check, "--seccomp", "wide.json")
	w.expectUnread("echo true >>spare.sh", run.Verified, nil, "--check-cmd", check, "--seccomp", "narrow.json") // git reads
}

func TestGitsOwnReadsDoNotCount(t *testing.T) {
	t.Parallel()
	const change = "echo true | tee -a spare.sh used.sh"
	w := newWorld(t, "native", scriptsProject+"; mkdir sub; echo old >sub/note")
	for _, check := range []string{
		"git status; git diff --exit-code; git diff HEAD; git describe --always --dirty; . ./used.sh",
		"git grep -q 'echo one' && git -C sub --no-pager grep -q true -- .. && . ./used.sh",
		"echo new >new; git add -A; git status; git add .; git diff --cached; . ./used.sh",
		"echo new >>sub/note; git stash; git stash pop; git checkout sub; . ./used.sh",
		"git grep true | { cat used.sh; cat; }",
	} {
		w.expectUnread(change, run.Verified, []string{"spare.sh"}, "--check-cmd", "sh -ec \""+check+"\"")
	}
}

// The edit is backdated. That stands for a real one only if `git status` ran within the file's second,
// and afterwards plain git misses it too. So a try that comes too late is made again.
func TestGitStillSeesAnEditOfTheSameSizeAndSecond(t *testing.T) {
	t.Parallel()
	const tries = 20
	w := newWorld(t, "native", scriptsProject)
	w.write("check.sh", `
		second=$(stat -c %Y spare.sh)
		touch -d @$second .git/index # git doubts a file only if its index is of the same second
		git status
		if [ $(stat -c %Z .git/index) -gt $second ]; then exit 0; fi
		echo 'echo six' >spare.sh; touch -d @$second.000000001 spare.sh
		git diff --quiet && exit 1
		git grep -q 'echo six'
		echo 'echo two' >spare.sh
		echo 'git saw the edit'`)
	for range tries {
		w.run(0, "echo 'echo two' >spare.sh", "--check-cmd", "sh -e check.sh")
		if strings.Contains(w.aether(0, "logs").stdout, "git saw the edit") {
			return
		}
	}
	t.Errorf("in %d tries, the check never started within the second of its file", tries)
}

// Each project has the files used and spare. Its baseline fills the caches, and the change keeps each file's size.
func TestABuildCacheDoesNotHideARead(t *testing.T) {
	t.Parallel()
	for _, project := range []struct {
		program, check string
		files, unread  []string
	}{
		{"go", "go build ./...", []string{
			"go.mod", "module m\n\ngo 1.21\n",
			"used.go", "package m\n\nconst A = 111\n",
			"imported-by-none/used.go", "package none\n\nconst A = 111\n",
			"_left/spare.go", "package left\n\nconst A = 111\n",
		}, []string{"_left/spare.go"}},
		{"python3", "python3 -m unittest", []string{
			"used.py", "A = 111\n",
			"spare.py", "A = 111\n",
			"test_a.py", "import unittest, used\n\nclass T(unittest.TestCase):\n    def test_a(self):\n        assert used.A\n",
		}, []string{"spare.py"}},
		{"node", "node --test", []string{
			"used.js", "exports.a = 111;\n",
			"spare.js", "exports.a = 111;\n",
			"a.test.js", "require('node:test')('a', () => require('./used.js'));\n",
		}, []string{"spare.js"}},
		{"cargo", "cargo test --offline --lib", []string{
			"Cargo.toml", "[package]\nname = 'm'\nversion = '0.1.0'\n",
			"src/lib.rs", "mod used;\n#[test]\nfn a() { assert!(used::A > 0) }\n",
			"src/used.rs", "pub const A: u8 = 111;\n",
			"src/spare.rs", "pub const A: u8 = 111;\n",
		}, []string{"src/spare.rs"}},
		{"cc", "make test", []string{
			"Makefile", "test: used\n\t./used\nused: spare.c\nused: used.c\n\tcc -o used used.c\n",
			"used.c", "int main(void) { return !111; }\n",
			"spare.c", "int a = 111;\n",
		}, []string{"spare.c"}},
	} {
		t.Run(project.program, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(project.program); err != nil {
				testenv.Skip(t, "%v", err)
			}
			w := newWorld(t, "native", "")
			w.write(project.files...)
			w.aether(0, "verify", "--check-cmd", project.check)
			w.expectUnread("git grep -l 111 | xargs sed -i s/111/222/", run.Verified, project.unread, "--check-cmd", project.check)
		})
	}
}
