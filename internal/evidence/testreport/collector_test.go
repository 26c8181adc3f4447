package testreport

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"aether/internal/evidence/testreport/protocol"
	"aether/internal/pattern"
	"aether/orchestrator/run"
)

const (
	start  = `{"event":"start","runner":"r"}` + "\n"
	passes = `{"event":"test","name":"a","outcome":"passed"}` + "\n"
	end    = `{"event":"end"}` + "\n"

	lcov      = "TN:\nSF:src/a.c\nDA:1,1.2e+06,sum\nDA:2,0\nend_of_record\nSF:/work/app/src/a.c\nDA:3,0\nDA:1,0\nend_of_record\n"
	cobertura = `<!DOCTYPE coverage SYSTEM "x.dtd"><coverage><sources><source>/usr</source><source>/work/app/src</source></sources>
		<class filename="a.c"><lines><line number="1" hits="2"/><line number="2" hits="0"/><line number="3" hits="0"/></lines></class></coverage>`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderWith makes a folder with some files, all of the same age.
func folderWith(t *testing.T, pathsAndContents ...string) string {
	dir := t.TempDir()
	for pair := range slices.Chunk(pathsAndContents, 2) {
		path := filepath.Join(dir, pair[0])
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(pair[1]), 0o600))
		must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	}
	return dir
}

func TestEvents(t *testing.T) {
	const stopped = "r: it stopped before it had reported all its tests"
	for text, want := range map[string]string{
		start + passes + end:                    "a passed",
		start + passes:                          "a passed|" + stopped,
		start + start + end:                     stopped,
		start + `{"event":"te`:                  stopped,
		start + end + `{"event":"li`:            "",
		start + "{\n" + end:                     "the report: it has a line that is cut short, or is no event",
		start + `{"event":"test"}` + "\n" + end: "the report: it has a test with no name or no outcome",
		passes + passes + strings.Replace(passes, `"a"`, `"a ×2"`, 1): "a passed|a ×3 passed|a ×2 passed",
	} {
		c := NewCollector(nil)
		must(t, c.ReadHooks(folderWith(t, "1.jsonl", text, protocol.RequestName, "{}")))
		if got := summarize(c.Report(), nil); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestAFailingNamesakeComesFirstAndKnowsItsPlace(t *testing.T) {
	const fails = `{"event":"test","name":"a","outcome":"failed"}` + "\n"
	orderly := strings.Replace(start, `"r"`, `"prove"`, 1)
	for text, want := range map[string]run.Place{
		orderly + passes + fails + end:                 {Name: "a", Count: 2, Index: 2},
		orderly + fails + passes + end:                 {Name: "a", Count: 2, Index: 1},
		start + passes + fails + end:                   {Name: "a", Count: 2},
		orderly + passes + end + orderly + fails + end: {Name: "a", Count: 2},
		orderly + fails + fails + end:                  {},
	} {
		c := NewCollector(nil)
		must(t, c.ReadHooks(folderWith(t, "1.jsonl", text, protocol.RequestName, "{}")))
		if got := c.Report().Tests[0]; got.Name != "a" || got.Outcome != run.TestFailed || got.Place != want {
			t.Errorf("%q gave %+v, want a failure at %+v", text, got, want)
		}
	}
}

func TestANamedReport(t *testing.T) {
	const tap = "1..1\nok 1 b\n"
	const missing = "out/*: the check names this as its report, and did not write it"
	original := folderWith(t, "app/out/old", tap)
	for want, written := range map[string][]string{
		"b passed|c passed": {"app/out/1", tap, "app/out/2", "<testsuite><testcase name='c'/></testsuite>", "app/out/log", "hello"},
		missing:             {"app/out/old", tap, "out/1", tap},
		"app/out/1: the report cannot be read: it is empty": {"app/out/1", ""},
	} {
		c := NewCollector(nil)
		must(t, c.ReadHooks(folderWith(t, "1.jsonl", start+passes+end)))
		w := Worktree{Written: folderWith(t, written...), Original: original, Root: "/work"}
		must(t, c.ReadNamedFiles(w, run.Check{Dir: "app", Report: "out/*"}))
		if want == missing && c.Report() != nil {
			t.Errorf("a check that failed early reported %+v", c.Report())
		}
		c.RequireNamedReport()
		if got := summarize(c.Report(), nil); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNoLinkIsFollowed(t *testing.T) {
	outside := folderWith(t, "a.tap", "1..1\nok 1 secret\n")
	w := Worktree{Written: t.TempDir(), Original: t.TempDir()}
	must(t, os.Symlink(outside, w.Written+"/folder"))
	must(t, os.Symlink(outside+"/a.tap", w.Written+"/a.tap"))
	c := NewCollector(nil)
	must(t, c.ReadNamedFiles(w, run.Check{Report: "**/a.tap"}))
	if report := c.Report(); len(report.Tests) != 0 || len(report.Errors) != 1 {
		t.Errorf("it reported %+v", report)
	}
}

func TestFilesOverTheLimit(t *testing.T) {
	dir := folderWith(t, "1.jsonl", "")
	must(t, os.Truncate(dir+"/1.jsonl", maxBytes+1))
	c := NewCollector(nil)
	must(t, c.ReadHooks(dir))
	if got := summarize(c.Report(), nil); got != "the report: it is over the limit of 256 MiB" {
		t.Error(got)
	}
}

func TestARunnersFiles(t *testing.T) {
	const text = "<testsuite><testcase name='a'/><testcase name='b'/><testcase name='c'/></testsuite>"
	w := Worktree{Written: folderWith(t, "m/1.xml", text, "m/fixture.xml", text), Original: t.TempDir()}
	c := NewCollector(nil)
	request := protocol.Request{Only: []string{"b", "a"}, Skip: []string{"a"}}
	must(t, c.ReadRunnersFiles(w, "maven", pattern.Set{"**/*.xml"}, pattern.Set{"*/fixture.xml"}, request))
	if got := summarize(c.Report(), nil); got != "b passed" {
		t.Error(got)
	}
}

func TestANamedCoverageFile(t *testing.T) {
	const measured = "[{app/src/a.c true [1] [2 3]}]"
	for text, want := range map[string]string{
		lcov:                              measured,
		cobertura:                         measured,
		lcov[:30]:                         "[]",
		"SF:b.c\nDA:1,1\nend_of_record\n": "[]", // it means app/b.c
	} {
		c := NewCollector([]string{"app/src/a.c", "b.c"})
		w := Worktree{Written: folderWith(t, "app/lines", text), Original: folderWith(t, "app/b.c", ""), Root: "/work"}
		must(t, c.ReadNamedFiles(w, run.Check{Dir: "app", Coverage: "lines"}))
		if got := fmt.Sprint(c.Lines()); got != want || c.Report() != nil {
			t.Errorf("%q gave %s and %v", text, got, c.Report())
		}
	}
}
