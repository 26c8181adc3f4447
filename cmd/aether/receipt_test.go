package main

import (
	"encoding/xml"
	"strings"
	"testing"

	"aether/internal/testenv"
)

func TestAReceiptHoldsForItsTreeAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "")
	w.run(0, "echo new >b", "--apply")
	elsewhere := newWorld(t, "native", "")
	elsewhere.sh("git add -A; git commit -qm first")
	elsewhere.write("../receipt", w.aether(0, "receipt", "show").stdout, "../key", w.aether(0, "receipt", "key").stdout)
	verify := func(code int, said string, flags ...string) {
		t.Helper()
		elsewhere.expect(elsewhere.try(append([]string{"receipt", "verify", "../receipt", "--key", "../key"}, flags...)...), code, said)
	}
	verify(exitFailed, "without the change")
	elsewhere.write("b", "new\n")
	verify(0, "is its candidate tree")
	verify(exitFailed, "without the change", "--rev", "HEAD")
	elsewhere.sh("git add b; git commit -qm b; echo now >b")
	verify(0, "is its candidate tree", "--rev", "HEAD")
	verify(exitFailed, "is not its tree")
	elsewhere.aether(exitFailed, "receipt", "verify", "../receipt", "--no-tree") // under this machine's own key
	elsewhere.sh("sed -i 's/eyJ/eyK/' ../receipt")
	verify(exitFailed, "the receipt", "--rev", "HEAD")
}

func TestAMergedTreeHasAVerdictOfItsOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "")
	w.write("aether.toml", "[checks.a]\nrun = 'true'\npaths = 'a'\n")
	w.aether(0, "run", "--", "sh", "-c", "echo new | tee a b")
	w.write("a", "new\n")
	w.aether(0, "apply", "--unverified")
	w.write("../first", w.aether(0, "receipt", "show").stdout)
	w.aether(0, "receipt", "verify", "../first") // the merge has led to the candidate itself

	w.aether(0, "run", "--", "sh", "-c", "echo newer | tee a b")
	w.write("a", "newer\n", "mine", "")
	w.aether(0, "apply", "--unverified")
	w.write("../second", w.aether(0, "receipt", "show").stdout)
	w.expect(w.try("receipt", "verify", "../second"), exitFailed, "its merged tree is unverified")
}

func TestReportsKeepTextAsText(t *testing.T) {
	t.Parallel()
	const markup = "</failure>]]><img src=x> ``` @all"
	w := newWorld(t, "native", "")
	w.aether(exitFailed, "run", "--junit", "../junit.xml", "--check-cmd", `sh -c 'printf "\033[31m\1"; cat b; exit 1'`, "--", "sh", "-c", `echo "$0" >b; touch '<b>[x](y)'`, markup)
	var report struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	testenv.Must(t, xml.Unmarshal([]byte(w.sh("cat ../junit.xml")), &report))
	if len(report.Failures) != 2 || !strings.Contains(report.Failures[0], markup) {
		t.Errorf("got %q", report.Failures)
	}
	w.expect(w.try("show", "--markdown"), 0, "` <b>[x](y) `", markup+"\n````\n")
}
