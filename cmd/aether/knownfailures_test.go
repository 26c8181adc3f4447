package main

import (
	"strings"
	"testing"

	"aether/internal/testenv"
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
