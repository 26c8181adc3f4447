package testreport

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"aether/orchestrator/run"
)

// reports has, for each report, what summarize must say of it.
var reports = []struct{ name, text, want string }{
	{"surefire", `<testsuite name="a.B"><properties><property name="x" value="y"/></properties>
		<testcase classname="a.B" name="flaky"><flakyFailure message="once"><system-out>x</system-out></flakyFailure></testcase>
		<testcase classname="a.B" name="red"><failure message="want 1">E: want 1</failure><rerunFailure>again</rerunFailure></testcase>
		<testcase classname="a.B" name="off"><skipped message="later"/></testcase>
		<testcase classname="a.C" name=""><error type="NPE"/></testcase>
		<testcase classname="a.B" name="a.B"><error message="in set-up"/></testcase></testsuite>`,
		"a.B::flaky passed|a.B::off skipped later|a.B::red failed E: want 1|a.C: NPE|a.B: in set-up"},
	{"gradle", `<testsuite><testcase classname="B" name="[1] Foo@1b2c3d4e" time="NaN"/><system-out>x</system-out></testsuite>`,
		"B::[1] Foo… passed"},
	{"pytest", `<testsuites><testsuite name="pytest"><testcase time="0"/>
		<testcase classname="t" name="x"><skipped type="pytest.xfail" message=""/></testcase>
		<testcase classname="" name="t2"><error message="collection failure">ImportError</error></testcase></testsuite></testsuites>`,
		"t::x skipped|pytest::t2: collection failure\nImportError"},
	{"jest", `<testsuites><testsuite name="a"><testcase classname="a b" name="a b"><failure>no</failure></testcase></testsuite></testsuites>`,
		"a b failed no"},
	{"ctest", `<testsuite name="Linux"><testcase name="a" classname="a" status="fail"><failure message=""/><system-out>why</system-out></testcase>
		<testcase name="b" classname="b" status="disabled"/>
		<testcase name="c" classname="c" status="notrun"><skipped message="Unable to find executable"/></testcase></testsuite>`,
		"a failed why|b skipped|c failed Unable to find executable"},
	{"go", `<testsuite><testcase classname="p" name="[build failed]"><error message="Build error">x.go:1</error></testcase></testsuite>`,
		"p::[build failed]: Build error\nx.go:1"},
	{"nested", `<testsuites><testsuite name="/work/a.js"><testsuite name="b"><testcase classname="test" name="c"/></testsuite>
		<testcase name="d"/><error message="hook"/></testsuite></testsuites>`,
		"a.js::b::c passed|a.js::d passed|a.js: hook"},
	{"latin-1", "<?xml version='1.1' encoding='ISO-8859-1'?><testsuite><testcase name='\xe9'/></testsuite>", "é passed"},
	{"utf-16", "\xff\xfe" + strings.Join(strings.Split(`<?xml version="1.0" encoding="UTF-16"?><testsuite><testcase name="a"/></testsuite>`, ""), "\x00") + "\x00",
		"a passed"},
	{"colours", "\ufeff<testsuite><testcase name='a'><failure>\x1b[31mx&#27;[0m & &#60;</failure></testcase></testsuite>", "a failed x & <"},
	{"cut short", `<testsuite><testcase name="a"/>`, "a passed|XML syntax error on line 1: unexpected EOF"},
	{"too deep", strings.Repeat("<testsuite>", 101), "its elements are nested more than 100 deep"},
	{"other XML", `<html/>`, errUnknownFormat.Error()},
	{"other text", "okay\n", errUnknownFormat.Error()},
	{"empty", "\n", errEmpty.Error()},

	{"plan first", "1..4\r\nok 1 a in 3ms\nnot ok 2 - b \\# c\n# got 1\nok 3 c # skip why\nnot ok 4 d # TODO\n",
		"a passed|b # c failed got 1|c skipped why|d skipped"},
	{"yaml", "TAP version 13\nnot ok 1 - a\n  ---\n  got: |\n    ok 2\n  ...\nok\nok\n1..3\n",
		"(unnamed) passed|(unnamed) ×2 passed|a failed got: |\n  ok 2"},
	{"subtests", "# Subtest: a\n        ok 1 - c\n        1..1\n    ok 1 - b\n    not ok 2 - d\n    1..2\nnot ok 1 - a # time=3ms\n" +
		"    ok 1 - f\nnot ok 2 - e\n1..2\n", "a::b::c passed|a::d failed|e failed|e::f passed"},
	{"several streams", "ok 1 a\n1..1\nok\nok 1 b\n1..1\n1..1\nok 1 c\nTAP version 14\n1..0 # SKIP\n", "a passed|b passed|c passed"},
	{"plan not met", "1..2\nok 1 a\n", "a passed|the report: its plan is 1..2, and the number of tests is 1"},
	{"no plan", "ok 1 a\n", "a passed|the report: it has no plan, such as 1..3, so the tests may have stopped halfway"},
	{"bail out", "1..3\nok 1 a\nBail out! no database\nok 2 b\n", "a passed|the report: Bail out! no database"},
}

func summarize(report *run.Report, err error) string {
	var parts []string
	if report != nil {
		for _, test := range report.Tests {
			parts = append(parts, strings.TrimSpace(fmt.Sprint(test.Name, " ", test.Outcome, " ", test.Message)))
		}
		for _, failure := range report.Errors {
			parts = append(parts, failure.Name+": "+failure.Message)
		}
	}
	if err != nil {
		parts = append(parts, err.Error())
	}
	return strings.Join(parts, "|")
}

func TestReports(t *testing.T) {
	for _, report := range reports {
		c := NewCollector(nil)
		err := c.parseReport(strings.NewReader(report.text), "/work")
		if got := summarize(c.Report(), err); got != report.want {
			t.Errorf("%s: got %q, want %q", report.name, got, report.want)
		}
	}
}

func TestOnlyTagsAreBoundedInSize(t *testing.T) {
	long := strings.Repeat("<a ", maxTagSize/3+1)
	c := NewCollector(nil)
	text := "<testsuite><testcase name='a'><failure><![CDATA[first " + long + "last]]></failure></testcase>\n<testcase " +
		strings.ReplaceAll(long, "<", "a") + "/></testsuite>"
	if err := parseJUnit(strings.NewReader(text), "", c.add); err == nil || !strings.Contains(err.Error(), "has a tag") {
		t.Errorf("the error was %v", err)
	}
	if message := c.Report().Tests[0].Message; !strings.HasPrefix(message, "first") || !strings.HasSuffix(message, "last") {
		t.Errorf("the message was %q", message)
	}
}

// checkBounds requires what callers rely on, whatever the Collector has read.
func checkBounds(t *testing.T, c *Collector) {
	report := c.Report()
	if report == nil {
		return
	}
	seen := map[string]bool{}
	for _, test := range report.Tests {
		isKnown := slices.Contains([]run.Outcome{run.TestPassed, run.TestFailed, run.TestSkipped}, test.Outcome)
		isShort := len(test.Name) < maxNameSize+30 && len(test.Message) < maxMessageSize+10
		if test.Name == "" || seen[test.Name] || !isKnown || !isShort || test.DurationMS < 0 {
			t.Errorf("it reported %+v", test)
		}
		seen[test.Name] = true
	}
}

func fuzzParser(f *testing.F, isXML bool, parse func(text string, c *Collector) error) {
	for _, report := range reports {
		if strings.Contains(report.text, "<") == isXML {
			f.Add(report.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := NewCollector(nil)
		_ = parse(text, c)
		checkBounds(t, c)
	})
}

func FuzzJUnit(f *testing.F) {
	fuzzParser(f, true, func(text string, c *Collector) error { return parseJUnit(strings.NewReader(text), "/work", c.add) })
}

func FuzzTAP(f *testing.F) {
	fuzzParser(f, false, func(text string, c *Collector) error { return parseTAP(strings.NewReader(text), "/work", c.add) })
}

func FuzzEvents(f *testing.F) {
	f.Add(start + passes + passes + end)
	f.Add(`{"event":"lines","path":"a","run":[1,-1],"missed":[1,99999999]}` + "\n" + start + `{"event":"test","ms":-1e300`)
	f.Fuzz(func(t *testing.T, text string) {
		c := NewCollector([]string{"a"})
		_ = c.readEvents(strings.NewReader(text))
		checkBounds(t, c)
	})
}

func fuzzCoverage(f *testing.F, seed string) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text string) {
		wanted := map[string]map[int]bool{"app/src/a.c": nil}
		sink := &coverageFile{worktree: Worktree{Root: "/work"}, dir: "app", wanted: wanted, lines: map[string]map[int]bool{}}
		_ = parseCoverage(strings.NewReader(text), sink)
		for file, lines := range sink.lines {
			for line := range lines {
				if file != "app/src/a.c" || line < 1 || line > maxLines {
					t.Errorf("it kept %s:%d", file, line)
				}
			}
		}
	})
}

func FuzzLCOV(f *testing.F)      { fuzzCoverage(f, lcov) }
func FuzzCobertura(f *testing.F) { fuzzCoverage(f, cobertura) }
