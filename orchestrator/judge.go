package orchestrator

import (
	"context"
	"maps"
	"slices"

	"aether/internal/gate"
	"aether/internal/phrase"
	"aether/internal/snapshot"
	"aether/internal/store"
	"aether/internal/tree"
)

// judge gates a candidate and, if it passes, runs the checks on it. WarmUp may be nil.
func (j *job) judge(ctx context.Context, extraction snapshot.Extraction, warmUp *warmUp) (_ store.Status, err error) {
	run, candidate := j.run, extraction.Candidate
	if candidate != nil && candidate.ID == j.baseline.ID && len(run.Withheld) == 0 {
		return store.Unchanged, nil
	}
	violations, err := j.gate(ctx, extraction)
	if run.Violations = violations; err != nil || len(violations) > 0 {
		return store.Rejected, err
	}
	// From here on a crash leaves a run whose change can be shown and judged again.
	if err := j.db.Save(ctx, run); err != nil {
		return "", err
	}
	maps.Copy(j.onBaseline, warmUp.finish(ctx))
	j.order = orderOf(run)
	found, err := j.verifyChange(ctx, candidate)
	run.Checks, run.Packages, run.Tests = found.checks, found.packages, found.tests
	return found.verdict(), err
}

// gate returns what is wrong with the change from the job's baseline to a candidate.
func (j *job) gate(ctx context.Context, extraction snapshot.Extraction) (violations []gate.Violation, err error) {
	end := j.observer.Step("gate")
	if violations = gate.Oversize(extraction.Oversize); violations == nil {
		policy := gate.Policy{Scope: j.settings.Scope, Hider: j.settings.Hider, Secrets: j.secrets}
		violations, err = gate.Check(ctx, j.workspace, j.baseline.Tree, extraction.Candidate, policy)
	}
	for _, path := range extraction.Unseen {
		violations = slices.DeleteFunc(violations, func(v gate.Violation) bool { return v.Path == path })
		violations = append(violations, gate.Violation{Path: path, Rule: gate.Scope, Reason: "exists, but was kept from the agent, whose change would replace it"})
	}
	for _, path := range j.run.Withheld {
		violations = append(violations, gate.Violation{Path: path, Rule: gate.Sensitive, Reason: "is a hidden file, which no change can carry"})
	}
	for i := range violations {
		violations[i].Path = storable(violations[i].Path)
	}
	switch {
	case err != nil:
		end(false, "")
	case len(violations) > 0:
		end(false, phrase.Count(len(violations), "violation"))
	default:
		end(true, phrase.Count(len(tree.Diff(j.baseline.Tree, extraction.Candidate)), "file")+" changed")
	}
	return violations, err
}
