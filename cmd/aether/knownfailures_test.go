package main

import (
	"fmt"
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

func TestAnOldFailureOfAPythonSubtestHidesNoOther(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "/usr/bin/python3")
	w := newWorld(t, "native", "")
	w.write("m.py", "A, B, C, D, E = 1, 0, 3, 4, 5\n", "test_m.py", `import m, random, unittest
class Case(unittest.TestCase):
    def test_all(self):
        for name, want in [
            ("A", 1),
            ("B", 2),
            ("C", 3),
        ]:
            with self.subTest(name=name, at=[object() for _ in range(random.randrange(1, 9))][-1]):
                self.assertEqual(getattr(m, name), want)
        self.assertEqual(m.D, 4)
    def test_other(self): pass
`, "aether.toml", "[checks.test]\nrun = '/usr/bin/python3 -m unittest'\nknown_failures = ['test_all']")
	w.aether(0, "trust")
	const addRow = `sed -i '5i ("E", 5),' test_m.py; `
	w.endsAs(run.Verified, "sed -i s/5/6/ m.py")
	w.endsAs(run.Verified, addRow)
	w.endsAs(run.Failed, "sed -i s/1/9/ m.py")
	w.endsAs(run.Failed, "sed -i s/4/9/ m.py")
	w.endsAs(run.Failed, "sed -i 's/0/2/; s/3/9/' m.py")
	w.endsAs(run.Failed, addRow+"sed -i 's/0/2/; s/3/9/' m.py")
	w.endsAs(run.Failed, addRow+"sed -i s/5/9/ m.py")
	w.endsAs(run.Failed, `sed -i 's/"B", 2/"E", 6/' test_m.py`)
	w.expect(w.try("run", "--", "sed", "-i", "s/3/9/", "m.py"), exitFailed, "fails in a new way", "also fails: (name='C'")
	w.expect(w.try("run", "--", "sed", "-i", "s/0/7/", "m.py"), 0, "fails in a new way, and is in known_failures", "7 != 2")
}

func TestAnOldFailureStaysOneWhenItsFileMoves(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "/usr/bin/pytest")
	w := newWorld(t, "native", "")
	const tests = "import m\ndef test_good(): pass\ndef test_old(): assert m.%s\n"
	w.write("m.py", "A, B = 0, 1\n", "test_a.py", fmt.Sprintf(tests, "A"), "test_b.py", fmt.Sprintf(tests, "B"),
		"aether.toml", "[checks.test]\nrun = '/usr/bin/python3 -m pytest -x'\nknown_failures = ['test_old']")
	w.aether(0, "trust")
	const move = "mv test_a.py test_c.py; mv test_b.py test_d.py; "
	w.endsAs(run.Verified, move)
	w.endsAs(run.Failed, move+"echo 'A, B = 1, 0' >m.py")
	w.endsAs(run.NoWorse, "sed -i s/test_old/test_todo/ test_a.py") // it is no longer listed
	w.endsAs(run.Failed, "sed -i 's/test_old.*/test_new(): raise KeyError/' test_a.py")
	broken := w.try("run", "--", "sed", "-i", "1i import nothing", "m.py")
	w.expect(broken, exitFailed, "No module named")
	if strings.Contains(broken.stdout, "without the change too") {
		t.Errorf("a new import error is taken for the old failure:\n%s", broken.stdout)
	}
	// Here the runner stops at the copy, so that the old failure seems to be gone.
	w.endsAs(run.Failed, "sed -i '2i def test_copy(): assert m.A' test_a.py")
}

func TestAnOldFailureStaysOneWhenItsRowGetsAnotherNumber(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "")
	w.write("go.mod", "module m\n\ngo 1.21\n", "m.go", "package m\n\nvar has = map[string]bool{`a`: true, `d`: true, `e`: true}\n",
		"m_test.go", `package m
		import "testing"
		func TestRows(t *testing.T) {
			for _, key := range []string{
				"a",
				"b",
				"c",
				"d",
			} {
				t.Run("", func(t *testing.T) { if !has[key] { t.Errorf("%s is missing", key) } })
			}
		}`, "aether.toml", "[checks.test]\nrun = 'go test ./...'\nknown_failures = ['TestRows']")
	w.aether(0, "trust")
	const addRow = `sed -i '5i "e",' m_test.go; `
	w.endsAs(run.Verified, addRow)
	w.endsAs(run.Verified, "sed -i 5d m_test.go")
	w.endsAs(run.Verified, "sed -i '5{h;d};6G' m_test.go")
	w.endsAs(run.NoWorse, "sed -i s/TestRows/TestKeys/ m_test.go")
	w.endsAs(run.Failed, `sed -i '5i "f",' m_test.go`)
	w.endsAs(run.Failed, `sed -i '5i "b",' m_test.go`)
	w.endsAs(run.Failed, addRow+"sed -i 's/`d`/`c`/' m.go")
}

func TestAnOldFailureExcusesNoRowThatTakesItsPlace(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "/usr/bin/pytest")
	w := newWorld(t, "native", "")
	w.write("m.py", "def double(n): return n * n\n", "test_m.py", `import m, pytest
@pytest.mark.parametrize("n, want", [(2, 4), (3, 6)])
def test_double(n, want): assert m.double(n) == want
@pytest.mark.parametrize("mode", ["fast"])
def test_mode(mode): assert False
`, "aether.toml", "[checks.test]\nrun = '/usr/bin/python3 -m pytest'\nknown_failures = ['test_double', 'test_mode']")
	w.aether(0, "trust")
	w.expect(w.try("run", "--", "sed", "-i", "s/3, 6/4, 8/", "test_m.py"), exitFailed, "failed on native", "mark it as skipped")
	w.endsAs(run.TestsChanged, `sed -i 's/(3, 6)/pytest.param(4, 8, marks=pytest.mark.skip)/' test_m.py`)
	w.expect(w.try("run", "--", "sed", "-i", "s/fast/slow/", "test_m.py"), exitFailed, "no-worse", "may be another test")
}

func TestAGoTestWithMoreErrorsIsNotExcused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "")
	w.write("go.mod", "module m\n\ngo 1.21\n", "m.go", "package m\n\nvar has = map[string]bool{`a`: true, `z`: true}\n",
		"m_test.go", `package m
		import "testing"
		func TestOther(t *testing.T) {}
		func TestRows(t *testing.T) {
			for _, key := range []string{"a", "b"} {
				if !has[key] { t.Errorf("%s is missing", key) }
			}
		}`, "aether.toml", "[checks.test]\nrun = 'go test ./...'\nknown_failures = ['TestRows']")
	w.aether(0, "trust")
	w.endsAs(run.Verified, "sed -i 's/`z`/`y`/' m.go")
	const breakRow = "sed -i 's/`a`/`y`/' m.go; "
	worse := w.try("run", "--", "sh", "-c", breakRow)
	w.expect(worse, exitFailed, "no-worse", "but in a new way", "a is missing", "reports more", "are no worse for it")
	if strings.Contains(worse.stdout, "To excuse a test") {
		t.Errorf("it asks to list what is listed:\n%s", worse.stdout)
	}
	w.endsAs(run.TestsChanged, breakRow+`sed -i 's/"a", //' m_test.go`)
}
