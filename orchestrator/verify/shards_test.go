package verify

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"aether/internal/evidence/testreport/protocol"
	"aether/orchestrator/executor"
	"aether/orchestrator/executor/executortest"
	"aether/orchestrator/run"
)

// splittable is a test runner with a file for each line of the file tests. Each passes, unless a line of code says:
//
//	fail NAME    it fails
//	needs NAME   it fails unless another has run before it
//	wants NAME   it skips itself unless another has run before it
//	after NAME   it fails if another has run before it
//	shy NAME     the second shard does not find it
//	lost NAME    no shard takes it
//	stray NAME   it runs in every shard, and is in no unit
//	lint         the command fails after its tests
//	threshold    it does so unless all have run
//	coverage     the runner does not split
//
// Test number N runs line N of the code.
func splittable(_ context.Context, p *executortest.Process) (err error) {
	text, _ := p.Read("code")
	tests, _ := p.Read("tests")
	has := func(line string) bool { return slices.Contains(strings.Split(text, "\n"), line) }
	shard := cmp.Or((*protocol.Shard)(p.Step.Shard), &protocol.Shard{Count: 1})
	names := strings.Fields(tests)
	taken, isSplit := shard.Deal(names), shard.Count > 1
	report, units := &run.Report{}, map[string]executor.Unit{}
	p.Result.Report, p.Result.Share.Units = report, units
	lines := executor.Lines{Path: "code", Loaded: true}
	for i, name := range names {
		test := run.Test{Name: name + "::test", Outcome: run.TestPassed}
		switch {
		case has("shy "+name) && shard.Index == 1, slices.Contains(p.Step.Skip, test.Name),
			p.Step.Only != nil && !slices.Contains(p.Step.Only, test.Name):
			continue
		case has("coverage"):
			p.Result.Share.Obstacle = protocol.HasCoverage
		case has("stray " + name):
		case !taken[name] || isSplit && has("lost "+name):
			units[name] = executor.Unit{Size: 1}
			lines.Missed = append(lines.Missed, i+1)
			continue
		default:
			units[name] = executor.Unit{Size: 1, Taken: 1}
		}
		switch isFirst := len(report.Tests) == 0; {
		case has("fail " + name), has("needs "+name) && isFirst, has("after "+name) && !isFirst:
			test.Outcome, err = run.TestFailed, executortest.Exit(1)
		case has("wants "+name) && isFirst:
			test.Outcome = run.TestSkipped
		}
		fmt.Fprintln(p.Stdout, test.Name, test.Outcome)
		lines.Run = append(lines.Run, i+1)
		report.Tests = append(report.Tests, test)
	}
	if p.Step.Measure != nil {
		p.Result.Lines = []executor.Lines{lines}
	}
	if has("lint") || has("threshold") && len(report.Tests) < len(names) {
		return executortest.Exit(1)
	}
	return err
}

// newShardsFixture has the tests a and b, in two shards. It also returns a function that lists the notes so far.
func newShardsFixture(t *testing.T, code string) (fixture, func() string) {
	sharded := check("test", "splittable")
	sharded.Shards = 2
	f := newFixture(t, files{"code": lines(code), "tests": lines("a, b")}, with(sharded))
	f.fake.Commands["splittable"] = splittable
	var mutex sync.Mutex
	var notes []string
	f.verifier.config.Progress = func(event run.Event) {
		mutex.Lock()
		defer mutex.Unlock()
		if event.Kind == run.Noted {
			notes = append(notes, strings.TrimPrefix(event.Text, "check test ran unsplit: "))
		}
	}
	return f.again(), func() string { return strings.Join(notes, "; ") }
}

func TestShardsEndAsOneSandboxWould(t *testing.T) {
	for _, c := range []struct {
		before, after string // the file code
		verdict       run.Status
		shards        int
		effects, note string
	}{
		{before: "x", after: "y", verdict: run.Verified, shards: 2},
		{before: "fail b", after: "y", verdict: run.Verified, shards: 2, effects: "b::test fixed"},
		{before: "x", after: "fail b", verdict: run.Failed, effects: "b::test broken"},
		{before: "x", after: "lint", verdict: run.Failed},
		{before: "x", after: "needs b", verdict: run.Verified, note: "b::test failed only in a shard"},
		{before: "x", after: "threshold", verdict: run.Verified, note: "it failed only in a shard"},
		{before: "x", after: "wants b", verdict: run.Verified, note: "a shard skipped a test that was not skipped before"},
		{before: "x", after: "shy b", verdict: run.Verified, note: "its shards did not all find the same tests"},
		{before: "x", after: "lost b, fail b", verdict: run.Failed, effects: "b::test broken", note: "its shards did not take each test once"},
		{before: "x", after: "stray b", verdict: run.Verified, note: "it has tests that aether cannot split"},
		{before: "x", after: "coverage", verdict: run.Verified, note: "it measures coverage, which a share of the tests would get wrong"},
		// Shards hide on the baseline that b fails after a. That is not the change's doing.
		{before: "after b", after: "after b, shy b", verdict: run.Verified, effects: "b::test excused", note: "its shards did not all find the same tests; check test has no new failure, and runs again without 1 test"},
	} {
		t.Run(c.before+" to "+c.after, func(t *testing.T) {
			f, notes := newShardsFixture(t, c.before)
			_, err := f.verifier.Baseline(t.Context())
			f.must(err)
			e := f.judge(files{"code": lines(c.after)})
			equal(t, "verdict", e.Verdict(), c.verdict)
			equal(t, "shards", e.Checks[0].Shards, c.shards)
			equal(t, "effects", effects(e.TestDiff), c.effects)
			equal(t, "notes", notes(), c.note)
			equal(t, "tests that ran", e.Checks[0].Counts.Ran(), 2)
			if c.verdict == run.Verified {
				equal(t, "lines that ran", e.Coverage.RunLines, 2)
			}
		})
	}
}

func TestACheckThatCannotBeSplitRunsOnceFromThenOn(t *testing.T) {
	f, _ := newShardsFixture(t, "coverage")
	for _, want := range []int{2, 3} {
		_, err := f.again().verifier.Baseline(t.Context())
		f.must(err)
		equal(t, "sandboxes so far", len(f.fake.Calls()), want)
	}
	equal(t, "shards of the run that finds that it can", f.judge(files{"code": "x\n"}).Checks[0].Shards, 0)
}

func TestShardsAreBalancedAndFitTheRoom(t *testing.T) {
	past := timings{UnitMS: map[string]int64{"a": 9000, "b": 5000, "c": 3000, "d": 1000, "e": 1000}}
	equal(t, "owners", fmt.Sprint(past.plan(2)[1].Owners), "map[a:0 b:1 c:1 d:1 e:0]")
	for _, c := range []struct {
		past               timings
		asked, room, count int
	}{
		{timings{}, 6, 8, 6},
		{timings{}, 6, 4, 4},
		{timings{}, run.AutoShards, 100, 4},
		{past, 6, 8, 5},
		{past, run.AutoShards, 8, 3},
		{timings{UnitMS: past.UnitMS, OverheadMS: 2500}, run.AutoShards, 8, 2},
		{timings{UnitMS: map[string]int64{"a": 20, "b": 20}}, run.AutoShards, 8, 1},
		{timings{IsWhole: true}, 6, 8, 1},
	} {
		equal(t, fmt.Sprint(c), c.past.shardsFor(run.Check{Shards: c.asked}, c.room), c.count)
	}
}

func TestAColdFirstRunDoesNotCountAgainstShards(t *testing.T) {
	f, _ := newShardsFixture(t, "x")
	s, p := f.verifier.checker.splitter, &placedCheck{check: check("test", "splittable")}
	slow := executor.Result{Duration: time.Minute, Share: executor.Share{Units: map[string]executor.Unit{"a": {Size: 1}}}}
	for _, want := range []int64{0, 59_999} {
		s.learn(p, slow, []executor.Result{slow})
		equal(t, "overhead", s.recall(p.check).OverheadMS, want)
	}
}

func TestShardsShareTheTimeout(t *testing.T) {
	shards := []executor.Result{{Duration: 40 * time.Second}, {Duration: 30 * time.Second}}
	joined := executor.Result{Report: &run.Report{}}
	equal(t, "within it", timings{}.doubt(joined, shards, 2*time.Minute), "")
	equal(t, "past it", timings{}.doubt(joined, shards, time.Minute), "its shards together took longer than its timeout")
}

func TestAFileIsUnopenedOnlyIfNoShardOpensIt(t *testing.T) {
	joined := join([]executor.Result{{Unopened: []string{"a", "b"}}, {Unopened: []string{"b", "c"}}}, 0)
	equal(t, "unopened", joined.Unopened, []string{"b"})
}

func TestAShardsLongOutputIsCutBetweenLines(t *testing.T) {
	var held heldOutput
	for range 100_000 {
		fmt.Fprintln(&held, "a line of some length, with a word that must stay whole")
	}
	var log bytes.Buffer
	held.copyTo(&log)
	equal(t, "kinds of line", len(slices.Compact(strings.Split(strings.TrimSpace(log.String()), "\n"))), 3)
	equal(t, "it is bounded", log.Len() < 3*heldSize+100, true)
}
