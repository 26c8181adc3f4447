// Package pipeline takes one run from its baseline to its verdict.
//
// A Producer makes the change: a command or an agent (worker.go), an agent that only answers (question.go), several
// attempts (attempts.go), a plan (plan.go), or nobody, as it is there already (given.go). All go through one loop.
package pipeline

import (
	"cmp"
	"context"
	"errors"

	"aether/internal/pattern"
	"aether/orchestrator/run"
	"aether/orchestrator/verify"
)

// Pipeline carries out one run.
type Pipeline struct {
	Producer Producer
	Verifier *verify.Verifier
	Records  Records
	Changes  Changes
	// Scope has the lock files that may be updated for a change. Without it, none is.
	Scope    pattern.Set
	Logs     run.Logs
	Progress run.Progress
	// Repairs is how often a refused change goes back to its producer.
	Repairs int
	// AgentSeesPart says that the checks have files which the agent was not given.
	AgentSeesPart bool
	// Scripts has each check's command as the agent would type it, by the check's name.
	Scripts map[string]string
	// Spent, if set, says why the agent can have no further turn, or returns "".
	Spent func() string
	// Review, if set, gives a second opinion on a verified change.
	Review func(ctx context.Context, r *run.Run) *run.Review
}

// Producer makes a run's change.
type Producer interface {
	// Produce takes one turn, and records in r what it has made, even if it fails.
	// It need not count the lines. Feedback is nil in the first turn.
	Produce(ctx context.Context, r *run.Run, feedback []run.Feedback) (Outcome, error)
}

// Outcome is how a turn has ended: with a candidate to verify, or else with a verdict.
type Outcome struct {
	Candidate verify.Candidate
	Verdict   run.Status
	// Retry, beside a verdict, asks for another turn with this feedback.
	Retry []run.Feedback
}

// Records keeps a run where other processes can see it.
type Records interface {
	// Checkpoint stores a run that is under way, so that a crash leaves what it has so far.
	Checkpoint(ctx context.Context, r *run.Run) error
}

// Run carries out a run that has been recorded as running, and gives it its verdict. The caller stores that.
// Being stopped is no error.
func (p *Pipeline) Run(ctx context.Context, r *run.Run) error {
	verdict, err := p.produceAndVerify(ctx, r)
	p.Verifier.Close()
	r.Setup = cmp.Or(r.Setup, p.Verifier.Setup()) // a run may have that of its best attempt
	if err == nil && verdict == run.Verified && len(r.Files) > 0 && p.Review != nil {
		r.Review = p.Review(ctx, r)
	}
	return r.Finish(verdict, err)
}

func (p *Pipeline) produceAndVerify(ctx context.Context, r *run.Run) (run.Status, error) {
	var feedback []run.Feedback
	for round := 0; ; round++ {
		outcome, err := p.Producer.Produce(ctx, r, feedback)
		if err == nil && outcome.Verdict == "" {
			outcome, err = p.verify(ctx, r, outcome.Candidate)
		} else {
			err = errors.Join(err, p.countLines(ctx, r))
		}
		if err != nil || outcome.Retry == nil || round == p.Repairs || !p.hasBudget() {
			return outcome.Verdict, err
		}
		feedback = outcome.Retry
		r.SetEvidence(run.Evidence{})
		if err := p.Records.Checkpoint(ctx, r); err != nil {
			return "", err
		}
	}
}

func (p *Pipeline) verify(ctx context.Context, r *run.Run, candidate verify.Candidate) (Outcome, error) {
	if r.IsBaselineOnly() {
		evidence, err := p.Verifier.Baseline(ctx)
		r.SetEvidence(evidence)
		return Outcome{Verdict: evidence.Verdict()}, err
	}
	if r.Candidate == r.Baseline && len(candidate.Violations) == 0 {
		return Outcome{Verdict: run.Unchanged}, nil
	}
	evidence, err := p.recordAndCheck(ctx, r, candidate)
	if err == nil {
		evidence, err = p.updateStaleLocks(ctx, r, candidate, evidence)
	}
	r.SetEvidence(evidence)
	outcome := Outcome{Verdict: evidence.Verdict()}
	if p.Repairs > 0 && r.IsRepairable(outcome.Verdict) {
		outcome.Retry = feedbackOn(withScripts(evidence, p.Scripts), p.Logs, p.AgentSeesPart)
	}
	return outcome, err
}

// recordAndCheck returns the evidence for a run's candidate. Meanwhile it completes the run's record, and stores that:
// from then on a crash leaves a run whose change can be shown and judged again.
func (p *Pipeline) recordAndCheck(ctx context.Context, r *run.Run, candidate verify.Candidate) (run.Evidence, error) {
	recorded := make(chan error, 1)
	go func() { recorded <- errors.Join(p.countLines(ctx, r), p.Records.Checkpoint(ctx, r)) }()
	evidence, err := p.Verifier.Change(ctx, candidate)
	return evidence, errors.Join(<-recorded, err)
}

// countLines goes on even in a run that has been stopped, as its work is kept.
func (p *Pipeline) countLines(ctx context.Context, r *run.Run) error {
	return p.Changes.CountLines(context.WithoutCancel(ctx), r)
}

func (p *Pipeline) hasBudget() bool {
	if p.Spent == nil || p.Spent() == "" {
		return true
	}
	p.Progress.Notef("the change cannot go back for repair: the agent has %s", p.Spent())
	return false
}
