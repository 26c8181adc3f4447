package pipeline

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"aether/orchestrator/executor/executortest"
	"aether/orchestrator/run"
)

func TestAChangeThatPassesIsVerifiedAndCanBeApplied(t *testing.T) {
	f := newFixture(t)
	r, p := f.working(scripted("cp good state; cp bad new"))
	f.finish(t.Context(), r, p, run.Verified)
	f.wantChange(r, files{"state": "good again\n", "new": "bad\n"})
	equal(t, "files", r.Files, run.List[run.File]{
		{Path: "new", Change: "added", Added: 1, Order: 2},
		{Path: "state", Change: "modified", Added: 1, Deleted: 1, Order: 1},
	})
	equal(t, "agent", r.Agent, run.Agent{ExitCode: new(0), Log: "0-agent", Rounds: 1})
	equal(t, "CanApply", r.CanApply(f.settings, run.ApplyOptions{}), nil)
	equal(t, "the candidate that a crash would leave", f.checkpoints[0].Candidate, r.Candidate)
	equal(t, "the files that a crash would leave", f.checkpoints[0].Files, r.Files)
	equal(t, "the checks that a crash would leave", len(f.checkpoints[0].Checks), 0)
}

func TestTheLinesOfAFailedAgentAreCounted(t *testing.T) {
	f := newFixture(t)
	r, p := f.working(scripted("cp bad new; grep -q good bad"))
	f.finish(t.Context(), r, p, run.AgentFailed)
	equal(t, "files", r.Files, run.List[run.File]{{Path: "new", Change: "added", Added: 1, Order: 1}})
}

func TestNoCheckRunsIfNothingChanged(t *testing.T) {
	f := newFixture(t)
	r, p := f.working(scripted("cp bad new; rm new"))
	f.finish(t.Context(), r, p, run.Unchanged)
	f.wantChange(r, nil)
	equal(t, "logs", f.logs.Names(), []string{"0-agent"})
}

func TestARunOfTheTreeChecksTheBaseline(t *testing.T) {
	f := newFixture(t)
	r := f.newRun()
	r.Kind = run.KindTree
	p := f.newPipeline(r, f.settings)
	p.Producer = Given{}
	f.finish(t.Context(), r, p, run.Verified)
	equal(t, "judged", r.Judged, r.Baseline)
}

func TestARepairGetsFeedbackAndTheFilesAsTheyWereLeft(t *testing.T) {
	f := newFixture(t)
	agent := scripted("cp bad aether.toml; cp bad first", "rm aether.toml; cp bad state", "cp good state")
	r, p := f.working(agent)
	p.Repairs = 5
	f.finish(t.Context(), r, p, run.Verified)
	f.wantChange(r, files{"first": "bad\n", "state": "good again\n"})
	equal(t, "feedback", agent.feedback, [][]run.Feedback{
		nil,
		{{Source: "the gate's 1 refusal", Text: `protected: "aether.toml" is protected`}},
		{{
			Source: "the check test",
			Text:   "$ cat state && grep -q good state\nbad\nfailed, exit code 1 \nwithout your change: passed",
		}},
	})
	equal(t, "logs", f.logs.Names(), []string{"0-agent", "1-repair 1", "2-check test", "3-repair 2", "4-check test"})
	equal(t, "judged", r.Judged, r.Candidate)
}

func TestACommandReadsItsFeedbackInPlaceOfItsInput(t *testing.T) {
	f := newFixture(t)
	f.settings.Checks = []run.Check{executortest.Check("test", "grep -q accepted input")}
	r, p := f.working(Command{Args: []string{"tee", "input"}, Stdin: strings.NewReader("typed\n")})
	p.Repairs = 1
	f.finish(t.Context(), r, p, run.Verified)
	equal(t, "the first input", f.logs.Text("0-agent"), "typed\n")
	equal(t, "the second names the check", strings.Contains(f.logs.Text(r.Agent.Log), `source="the check test"`), true)
}

func TestAnAgentThatSeesAPartGetsNoneOfTheChecksOutput(t *testing.T) {
	f := newFixture(t)
	agent := scripted("cp bad state", "cp good state")
	r, p := f.working(agent)
	p.Repairs = 1
	p.AgentSeesPart = true
	f.finish(t.Context(), r, p, run.Verified)
	if text := agent.feedback[1][0].Text; strings.Contains(text, "bad") || !strings.Contains(text, "output is left out") {
		t.Errorf("the feedback is %q", text)
	}
}

func TestRepairsEndWithTheirNumberOrTheBudget(t *testing.T) {
	for _, c := range []struct {
		name            string
		repairs, rounds int
		spent           string
		notes           []string
	}{
		{name: "none is allowed", rounds: 1},
		{name: "two are allowed", repairs: 2, rounds: 3},
		{
			name: "the budget is spent", repairs: 2, rounds: 1, spent: "used its tokens",
			notes: []string{"the change cannot go back for repair: the agent has used its tokens"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			r, p := f.working(scripted("cp bad state", "true", "true", "true"))
			p.Repairs = c.repairs
			p.Spent = func() string { return c.spent }
			f.finish(t.Context(), r, p, run.Failed)
			equal(t, "rounds", r.Agent.Rounds, c.rounds)
			equal(t, "trouble", r.Trouble(), "check test: failed")
			equal(t, "notes", f.notes, c.notes)
		})
	}
}

func TestAnAgentThatFailsKeepsItsWorkUnjudged(t *testing.T) {
	f := newFixture(t)
	r, p := f.working(scripted("cp bad new; false"))
	p.Repairs = 1
	f.finish(t.Context(), r, p, run.AgentFailed)
	f.wantChange(r, files{"new": "bad\n"})
	equal(t, "agent", r.Agent, run.Agent{ExitCode: new(1), Log: "0-agent", Rounds: 1})
	equal(t, "evidence", r.Evidence(), run.Evidence{})
}

func TestARepairThatFailsLeavesNoEvidenceOfTheEarlierTree(t *testing.T) {
	f := newFixture(t)
	r, p := f.working(scripted("cp bad state", "cp good state; false"))
	p.Repairs = 1
	f.finish(t.Context(), r, p, run.AgentFailed)
	f.wantChange(r, files{"state": "good again\n"})
	equal(t, "evidence", r.Evidence(), run.Evidence{})
}

func TestAnInterruptionKeepsTheWork(t *testing.T) {
	for _, script := range []string{"cp bad new; sleep 60", "cp bad new"} { // in the agent, and in the check
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			f.settings.Checks = []run.Check{executortest.Check("slow", "sleep 60")}
			r, p := f.working(scripted(script))
			f.finish(stoppedAfter(t, time.Second), r, p, run.Interrupted)
			f.wantChange(r, files{"new": "bad\n"})
			equal(t, "recorded error", r.Error, "")
			err := r.CanApply(f.settings, run.ApplyOptions{Overrides: run.Overrides{Unverified: true}})
			equal(t, "CanApply", fmt.Sprint(err), "its change was never checked (status: interrupted)")
		})
	}
}

func TestOnlyAVerifiedChangeIsReviewed(t *testing.T) {
	for script, status := range map[string]run.Status{
		"cp good state":        run.Verified,
		"true":                 run.Unchanged,
		"cp bad state":         run.Failed,
		"cp bad aether.toml":   run.Rejected,
		"cp good state; false": run.AgentFailed,
	} {
		f := newFixture(t)
		r, p := f.working(scripted(script))
		p.Review = func(context.Context, *run.Run) *run.Review { return &run.Review{Opinion: run.Objected} }
		f.finish(t.Context(), r, p, status)
		equal(t, string(status)+" has a review", r.Review != nil, status == run.Verified)
	}
}
