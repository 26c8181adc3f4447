package main

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"aether/internal/testenv"
	"aether/orchestrator/run"
)

func (w *world) prints(script, want string) {
	w.Helper()
	if got := strings.TrimSpace(w.asUser(script)); got != want {
		w.Fatalf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}

func TestACommitHasTheChangeAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", `seq 30 >n; printf 'x\ny\n' >dos; echo f >f.bin
		printf 'dos eol=crlf\n*.bin filter=mark\n' >.gitattributes; commit; rm dos; git checkout dos
		sed -i 1s/.*/mine/ n; echo s >s; git add n s; ssh-keygen -q -N '' -t ed25519 -f ../key
		git config gpg.format ssh; git config user.signingKey "$PWD/../key"; git config commit.gpgSign true
		git config filter.mark.clean "touch $PWD/../ran; cat"; touch -d tomorrow f.bin
		printf '#!/bin/sh\ntouch %s/../ran\n' "$PWD" | tee sign .git/hooks/reference-transaction .git/hooks/post-index-change
		chmod +x sign .git/hooks/*`)
	const change = `sed -i '$s/.*/theirs/' n; printf 'z\r\n' >>dos; ln -s a link; echo x >tool; chmod +x tool`
	needsMine := w.json(0, "run", "--check-cmd", "sh -c 'test -e s || test ! -e tool'", "--", "sh", "-ec", change)
	w.expect(w.try("apply", "--commit"), exitRefused, "as a commit on HEAD, it fails a check")
	w.run(0, "echo g >f.bin")
	w.expect(w.try("apply", "--branch", "x"), exitRefused, "filter=mark")
	w.aether(0, "rm", needsMine.ID)

	w.run(0, change)
	w.sh("git config gpg.ssh.program ./sign")
	w.expect(w.try("apply", "--commit"), exitRefused, "lies in the repository")
	w.sh("git config --unset gpg.ssh.program")
	r := w.json(0, "apply", "--commit", "-m", "Change it")
	w.prints("test ! -e ../ran; git config --remove-section filter.mark; rm .git/hooks/*; git log -1 --format='%an %B'",
		"test Change it\n\nAether-Receipt: "+r.ID)
	w.prints("git cat-file commit HEAD | grep -c 'BEGIN SSH SIG'; git show HEAD:dos; git show HEAD:n | sed -n '1p;$p'",
		"1\nx\ny\nz\n1\ntheirs")
	w.prints("git ls-tree HEAD link tool | cut -c1-6; git diff --cached --numstat; git status --short",
		"120000\n100755\n1\t1\tn\n1\t0\ts\nM  n\nA  s\n?? sign")

	w.sh("git update-ref refs/remotes/origin/main HEAD")
	w.expect(w.try("undo"), exitRefused, "pushed to origin/main", "git revert")
	w.sh("git update-ref -d refs/remotes/origin/main")
	w.aether(0, "undo")
	w.prints("git rev-list --count HEAD; git status --short; git show :n | sed -n '1p;$p'", "1\nM  n\nA  s\n?? sign\nmine\n30")

	w.expect(w.try("apply", "--branch", "fix", "-m", "Fix it"), 0,
		"\n  Fix it\n", "`git switch fix`, then `aether apply RUN --commit`")
	w.expect(w.try("apply", "--branch", "fix"), exitRefused, "already")
	w.prints("git diff --name-only HEAD fix; tail -1 n", "dos\nlink\nn\ntool\n30")
	w.aether(0, "undo")
	w.prints("git branch --list fix", "")
}

func TestAFirstCommitAndItsFollowUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "")
	first := w.json(0, "run", "--check-cmd", "true", "--", "sh", "-c", "echo 1 >b")
	w.aether(0, "run", "--continue", first.ID, "--", "sh", "-c", "echo 2 >>b; echo c >c")
	w.prints("aether diff --last -- b | grep '^[+-][0-9]'", "+2")
	w.expect(w.try("show", "--markdown"), 0, "- ` sh -c 'echo 1 >b' `\n- ` sh -c 'echo 2")
	w.aether(0, "apply", first.ID, "--commit")
	w.aether(0, "apply", "--commit")
	w.prints("git log -1 --format=%B | grep -o 'echo [12]'", "echo 2")
	w.prints("git log --format= --numstat; git status --short", "1\t0\tb\n1\t0\tc\n1\t0\tb\n?? a")
	w.prints("aether receipt show >../receipt; aether receipt verify ../receipt --rev HEAD | grep -c 'its committed tree'", "1")
	w.expect(w.try("undo", first.ID), exitRefused, "later commits")
	w.aether(0, "undo")
	w.aether(0, "undo")
	w.prints("git rev-list --count --all; git status --short", "0\n?? a")
}

func TestACommitOfARevisionKeepsWhatItsCommitsSay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "commit; git switch -qc topic")
	w.sh("git mv a b; git commit -qm 'Rename a. Drop it' -m 'Fixes: 12'; git branch one; echo c >c; git add c; git commit -qm 'Add c'; git switch -q -")

	w.expect(w.try("verify", "--rev", "one", "--check-cmd", "true"), 0, "Fixes: 12")
	w.aether(0, "apply", "--branch", "first")
	w.prints("git log -1 --format='%s%n%(trailers:key=Fixes)%(trailers:keyonly)' first", "Rename a. Drop it\nFixes: 12\nFixes\nAether-Receipt")

	w.aether(0, "verify", "--rev", "topic", "--check-cmd", "true")
	w.aether(0, "apply", "--branch", "second")
	w.prints("git log -1 --format=%B second | head -4", "Apply topic\n\n- Rename a. Drop it\n- Add c")
	w.expect(w.try("undo"), 0, " --branch second`")

	w.sh("git switch -q topic")
	w.expect(w.try("verify", "--base", "main", "--rev", "HEAD", "--check-cmd", "true"), 0, "Apply topic")
}

func TestAPathTakesAWholeMoveAndItsHintsPromiseNoMore(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "commit")
	w.aether(exitFailed, "run", "--check-cmd", "test ! -e bad", "--", "sh", "-c", "mv a b; touch bad")
	w.expect(w.try("apply", "--", "b"), 0, "says what you can do")
	w.prints("git status --short | sort", "D a\n?? b")
	w.expect(w.try("undo"), 0, "undid a part of")
}

func TestARevisionWithNothingToJudgeSaysSo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "commit; git switch -qc bad; touch broken; commit")
	const check = "test ! -e broken"
	w.expect(w.try("verify", "--rev", "bad", "--check-cmd", check), exitUsage, "bad is what you have checked out", "--base BRANCH")
	w.aether(exitFailed, "verify", "--base", "main", "--rev", "bad", "--check-cmd", check)
	w.expect(w.try("apply", "--accept-failures"), exitRefused, "covers only failures that are there without the change")
	w.expect(w.try("verify", "--rev", "main", "--check-cmd", check), 0, "main adds nothing to the baseline")
	w.expect(w.try("verify", "bad-branch"), exitUsage, "use --rev")
}

func TestTheHintsAroundACommitLeadOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "commit; git branch taken")
	id := w.change("echo run >>a").ID
	w.expect(w.try("apply", "./a"), exitUsage, "`aether apply -- ./a`") // a bare "a" may start the id
	w.expect(w.try("apply", "--branch", "taken"), exitRefused, "`git switch taken`, then `aether apply "+id+" --commit`")
	w.sh("git switch -q taken; echo mine >>a; git add a")
	w.expect(w.try("apply", "--commit"), exitRefused, "changes made since it began conflict", "aether rebase "+id)
	open := w.json(exitRejected, "rebase")
	resolved := w.follow(0, "continue", open.ID, "sed -i '/^[<=>]/d' a")
	id = w.follow(0, "continue", resolved.ID, "touch b").ID
	w.expect(w.try("apply", "--commit"), exitRefused, "`git add -- a && git commit -- a`, then `aether apply "+id+" --commit`")
	w.sh("git add -- a && git commit -qm Mine -- a")
	w.aether(0, "apply", id, "--commit")
	w.prints("git log -1 --format=%s | grep -c 'echo run'; git log -1 --format=%b | grep -o -e 'touch b' -e sed", "1\ntouch b")

	w.sh("sed -i s/run/edited/ a")
	w.expect(w.try("undo"), exitRefused, "`git stash`; then `aether undo "+id+"`")
	w.sh("git stash -q")
	w.aether(0, "undo", id)
	w.prints("git log -1 --format=%s; cat a; git status --short", "Mine\none\nmine")
}

func TestPartsLandAndComeOutInTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "seq 30 >n; commit")
	const change = "sed -i '1s/.*/top/;3s/.*/third/;$s/.*/end/' n; mkdir d; echo x >'d/[id]'; echo x >user"
	w.json(0, "run", "--check-cmd", "sh -c 'test ! -e user || test -e d'", "--", "sh", "-ec", change)
	w.expect(w.try("apply", "--", "user"), exitRefused, "with only that part, it fails a check")
	w.expect(w.try("apply", "--", "typo"), exitUsage, "changes nothing")
	w.expect(w.try("apply", "-p"), exitUsage, "needs a terminal")
	if r := w.json(0, "apply", "--commit", "--", "d/[id]"); r.Status != run.Verified {
		t.Fatalf("with a part applied, it is %s", r.Status)
	}
	w.asUser(`printf 's\nn\ny\nq\n' | script -qec 'aether apply -p -- n' /dev/null`)
	w.prints("sed -n '1p;3p;$p' n", "1\nthird\n30")
	w.sh("echo mine >'d/[id]'")
	w.aether(0, "gc", "--max-size", "0")
	if r := w.json(0, "apply"); r.Status != run.Applied || len(r.Landed) != 3 {
		t.Fatalf("with the rest applied, it is %s after %v", r.Status, r.Landed)
	}
	w.prints("sed -n '1p;3p;$p' n; cat d/* user; git checkout -q d", "top\nthird\nend\nmine\nx")
	for _, want := range []string{"2\n M n", "2", "1"} {
		w.aether(0, "undo")
		w.prints("git rev-list --count HEAD; git status --short", want)
	}
}

func TestAnAnswerCanHoldForAFile(t *testing.T) {
	var hunks []run.Hunk
	for i, path := range strings.Fields("a a b b c d") {
		hunks = append(hunks, run.Hunk{HunkID: run.HunkID{Path: path, Edits: []int{i}}})
	}
	picker := hunkPicker{in: bufio.NewReader(strings.NewReader("s\nd\nA\r\nyes\n")), out: io.Discard}
	taken, err := picker.pick(t.Context(), hunks)
	testenv.Must(t, err)
	const want = `[{"path":"b","edits":[2]},{"path":"b","edits":[3]},{"path":"c","edits":[4]}]`
	if got, _ := json.Marshal(taken); string(got) != want {
		t.Errorf("took %s", got)
	}
}
