package pipeline

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"aether/orchestrator/run"
)

// competing returns a run, and a pipeline that makes one attempt with each of some agents.
func (f *fixture) competing(first bool, agents ...string) (*run.Run, *Pipeline) {
	f.commands = map[string]string{
		"broken": "cp bad state",
		"idle":   "true",
		"large":  "sleep 1; cp bad one; cp bad two",
		"small":  "cp bad one; sleep 60",
	}
	r := f.newRun()
	r.Attempts = AttemptsAt(run.Work{Attempts: len(agents), Agents: agents})
	p := f.newPipeline(r, f.settings)
	each := Child{Settings: f.settings, Start: f.changes.Baseline}
	p.Producer = Attempts{Children: f.newChildren(p), Each: each, First: first}
	return r, p
}

func TestAnAttemptsMovedFileCountsOnceAndHasNoLines(t *testing.T) {
	f := newFixture(t)
	r, p := f.competing(false, "mover")
	f.commands["mover"] = "cp bad moved; rm bad"
	f.finish(t.Context(), r, p, run.Verified)
	equal(t, "files and lines", []int{r.Attempts[0].Files, r.Attempts[0].Lines}, []int{1, 0})
}

func TestTheSmallestVerifiedAttemptWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		r, p := f.competing(false, "broken", "idle", "large", "small", "unknown")
		f.finish(t.Context(), r, p, run.Verified)
		equal(t, "attempts", statuses(r), []string{
			"attempt 1 failed: check test: failed",
			"attempt 2 unchanged",
			"attempt 3 verified",
			"attempt 4 verified",
			"attempt 5 error: there is no agent called unknown",
		})
		f.wantChange(r, files{"one": "bad\n"})
		equal(t, "id", r.ID, "r0")
		equal(t, "best", r.BestAttempt, r.Attempts[3].ID)
		equal(t, "lines", []int{r.Attempts[2].Lines, r.Attempts[3].Lines}, []int{2, 1})
		equal(t, "CanApply", r.CanApply(f.settings, run.ApplyOptions{}), nil)
	})
}

func TestFirstStopsTheRestOnceOneIsVerified(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		r, p := f.competing(true, "idle", "small", "large")
		f.finish(t.Context(), r, p, run.Verified)
		equal(t, "attempts", statuses(r), []string{"attempt 1 unchanged", "attempt 2 interrupted", "attempt 3 verified"})
		f.wantChange(r, files{"one": "bad\n", "two": "bad\n"})
		f.wantChange(f.runs[r.Attempts[1].ID], files{"one": "bad\n"})
	})
}

func TestInterruptedAttemptsKeepTheBestSoFar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		r, p := f.competing(false, "small", "large")
		f.finish(stoppedAfter(t, 10*time.Second), r, p, run.Interrupted)
		equal(t, "best", r.BestAttempt, r.Attempts[1].ID)
	})
}

func TestOnlySoManyAttemptsWorkAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		r, p := f.competing(false, slices.Repeat([]string{"small"}, DefaultJobs+1)...)
		started := time.Now()
		f.finish(t.Context(), r, p, run.Verified)
		equal(t, "time taken", time.Since(started), 2*time.Minute)
	})
}

func TestARunOfWhichNoAttemptStartsIsAnError(t *testing.T) {
	r, p := newFixture(t).competing(false, "unknown", "unknown")
	equal(t, "error", fmt.Sprint(p.Run(t.Context(), r)), "there is no agent called unknown")
	equal(t, "status", r.Status, run.Errored)
}
