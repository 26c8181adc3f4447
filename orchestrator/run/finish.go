package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"aether/internal/problem"
)

// ErrNoSuchRun says that an id matches no run. The id follows it.
var ErrNoSuchRun = errors.New("there is no run")

// ErrRemoved says that a run which was there a moment ago has gone.
var ErrRemoved = problem.New(problem.Usage, "has been removed")

// ErrOrphaned is the end of a run whose process was killed.
var ErrOrphaned = errors.New("its aether process died")

// Finish ends a run with a verdict, unless err has cut it short.
// It returns what is left to report of err: being stopped is no failure.
func (r *Run) Finish(verdict Status, err error) error {
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, ErrOrphaned):
		verdict = Interrupted
	case err != nil:
		verdict = Errored
	}
	r.Status = verdict
	r.Verdict = verdict
	for i, part := range r.Parts() {
		if part.Status == Waiting {
			r.Parts()[i].Status = Skipped
		}
	}
	if r.Tests.AreNeeded() && r.Tests.Accepted {
		r.weaken(r.Tests.acceptance())
	}
	failure := problem.BesidesCancellation(err)
	if failure == nil {
		return nil
	}
	r.Error = failure.Error()
	return err
}

func (r *Run) weaken(line string) {
	if !slices.Contains(r.Weakenings, line) {
		r.Weakenings = append(r.Weakenings, line)
	}
}

// acceptance words the weakening of taking a change's own tests for the measure.
func (t *TestEdits) acceptance() string { return t.Describe() + ", which were accepted" }

// Trouble says in a few words why a run is not verified.
func (r *Run) Trouble() string {
	failing := slices.IndexFunc(r.Checks, CheckResult.Fails)
	switch {
	case failing >= 0 && r.Verdict == NoWorse:
		return fmt.Sprintf("check %s: fails as it did before", r.Checks[failing].Name)
	case failing >= 0:
		return fmt.Sprintf("check %s: %s", r.Checks[failing].Name, r.Checks[failing].Status)
	case len(r.Violations) > 0:
		return r.Violations[0].Path + " " + r.Violations[0].Reason
	case r.Verdict == Unchanged && r.Agent.Message != "":
		return fmt.Sprintf("the agent said: %.200s", r.Agent.Message)
	}
	return cmp.Or(r.Error, r.Agent.Stopped)
}

// WasCutShort reports whether the run ended before its work did: it was stopped, or it or its agent broke down.
func (r *Run) WasCutShort() bool {
	return slices.Contains([]Status{AgentFailed, Interrupted, Errored}, cmp.Or(r.Verdict, r.Status))
}
