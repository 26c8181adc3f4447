package main

import (
	"strings"
	"testing"

	"aether/internal/testenv"
	"aether/orchestrator/run"
)

func TestARunExplainsItsOldFailures(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "node")
	w := newWorld(t, "native", "")
	w.write("good.test.js", `require("node:test")("good", () => {})`)
	w.write("old.test.js", `require("node:test")("old", () => { throw new Error("broken") })`)
	excuse := func(name string) {
		w.write("aether.toml", "[checks.test]\nrun = 'node --test'\nknown_failures = ['"+name+"']\n")
		w.aether(0, "trust", "--yes")
	}

	excuse("olde")
	w.expect(w.try("verify"), exitFailed, "has olde, which matches no test")
	w.expect(w.try("run", "--", "touch", "new"), exitFailed,
		"no-worse", "has olde, which matches no test", "has no new failure, and runs again without 1 test", "To excuse a test")

	excuse("old")
	silenced := w.try("run", "--", "sed", "-i", `s/"old",/"old", {skip: true},/`, "old.test.js")
	w.expect(silenced, exitFailed, "tests-changed: tests that ran before the change now fail, are skipped or are gone")
	if said := silenced.stdout + silenced.stderr; strings.Contains(said, "passes only with") || strings.Contains(said, "matches no test") {
		t.Errorf("it says what is not so:\n%s", said)
	}
}

func TestAKnownFailureIsNotBlamedIfTheRunnerStopsBeforeIt(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "/usr/bin/pytest")
	w := newWorld(t, "native", "")
	w.write("m.py", "N = 1\n", "test_m.py", "import m\ndef test_new(): assert m.N == 1\ndef test_old(): assert False\n",
		"aether.toml", "[checks.test]\nrun = '/usr/bin/python3 -m pytest -x'\nknown_failures = ['test_old']\n")
	w.aether(0, "trust")
	if broken := w.aether(exitFailed, "run", "--", "sed", "-i", "s/1/2/", "m.py"); strings.Contains(broken.stderr, "matches no test") {
		t.Error(broken.stderr)
	}
}

func TestEditingTheTestsDoesNotHideANewFailureUnderAnOldName(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "node")
	w := newWorld(t, "native", "")
	w.write("lib.js", "exports.a = 0; exports.b = 2;\n",
		"lib.test.js", `const test = require("node:test"), {equal} = require("node:assert"), lib = require("./lib");
			test("works", () => equal(lib.a, 1));
			test("works", () => equal(lib.b, 2));
			test("alone", () => equal(lib.a, 1));
			test("other", () => {});
		`, "aether.toml", "[checks.test]\nrun = 'node --test'\nknown_failures = ['works', 'alone']")
	w.aether(0, "trust")
	const mend, swap = "sed -i s/0/1/ lib.js; ", "sed -i 's/0/1/; s/2/3/' lib.js; "
	for script, want := range map[string]run.Status{
		swap + `echo 'test("works", () => {})' >>lib.test.js`:          run.Failed,
		swap + "sed -i 2d lib.test.js":                                 run.Failed,
		swap + "sed -i '2{h;d};3G' lib.test.js":                        run.Failed,
		mend + `echo 'test("alone", () => equal(1, 2))' >>lib.test.js`: run.Failed,
		`echo 'test("new", () => {})' >>lib.test.js`:                   run.Verified,
	} {
		r := w.json(exitForStatus[want], "run", "--accept-tests", "--", "sh", "-ec", script)
		if isBroken := r.TestTotals.Count(run.Broken) == 1; r.Status != want || isBroken != (want == run.Failed) {
			t.Errorf("after %q it is %s with %q, want %s", script, r.Status, changedTests(r), want)
		}
	}
}

func TestAnOldFailureOfAGoSubtestHidesNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "")
	w.write("go.mod", "module m\n\ngo 1.21\n", "m.go", "package m\n\nvar a, b, c, d = 0, 2, 4, 6\n", "m_test.go", `package m
		import "testing"
		func TestAll(t *testing.T) {
			t.Run("sub", func(t *testing.T) { if a != 1 { t.Fail() } })
			t.Run("sub", func(t *testing.T) { if b != 2 { t.Fail() } })
			if c != 4 { t.Error("its own") }
		}`, "aether.toml", "[checks.test]\nrun = 'go test ./...'\nknown_failures = ['TestAll/sub']")
	w.aether(0, "trust")
	w.aether(0, "run", "--", "sed", "-i", "s/6/7/", "m.go")
	w.expect(w.try("run", "--", "sed", "-i", "s/4/5/", "m.go"), exitFailed, "failed on native", "breaks 1 test", "its own")
	w.endsAs(run.Failed, "sed -i 's/0/1/; s/2/3/' m.go; sed -i 4d m_test.go")

	w.sh("sed -i s/4/5/ m.go") // now its own failure is an old one too
	old := w.try("run", "--", "sed", "-i", "s/6/7/", "m.go")
	w.expect(old, exitFailed, "no-worse")
	if strings.Contains(old.stdout, "To excuse a test") {
		t.Errorf("it asks to list what is listed:\n%s", old.stdout)
	}
}
