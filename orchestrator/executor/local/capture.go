package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"aether/internal/backend"
	"aether/internal/evidence/gate"
	"aether/internal/problem"
	"aether/internal/repo/checkout"
	"aether/internal/repo/snapshot"
	"aether/internal/secrets"
	"aether/internal/state"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
)

// Recover implements executor.Executor.
func (e *Executor) Recover(ctx context.Context, owner string, capture executor.Capture) (executor.Change, error) {
	if capture.KeptBy != "" {
		return e.capture(ctx, workedIn(e.config.Home.Run(capture.KeptBy)), capture)
	}
	dir := e.config.Home.Path(state.WorkFolder, owner)
	if _, err := os.Lstat(filepath.Join(dir, agentNote)); err != nil {
		return executor.Change{}, executor.ErrNoWork
	}
	unended := backend.DirsIn(dir)
	if err := backend.AwaitEnd(ctx, unended); err != nil { // the checkout stays where it is, for a later try
		return executor.Change{}, err
	}
	return e.captureOrKeep(ctx, dir, workedIn(dir), unended, capture)
}

// captureOrKeep captures the writable checkout in dir, once some sandboxes have ended.
// If that cannot be done, it moves the checkout out of the pool's reach, for `verify RUN --drop`.
func (e *Executor) captureOrKeep(
	ctx context.Context, dir string, worked snapshot.Worked, unended []backend.Dir, capture executor.Capture,
) (change executor.Change, err error) {
	if err = backend.AwaitEnd(ctx, unended); err == nil {
		removeMountPoints(worked.Folder, unended)
		err = removeIncluded(worked.Folder, notedIncluded(dir))
	}
	if err == nil {
		change, err = e.capture(ctx, worked, capture)
	}
	if err == nil && !change.Tree.IsZero() {
		change.MayBeIncomplete = workedOnCopy(unended)
		return change, nil
	}
	keepErr := keep(dir, e.config.Home.Run(capture.Run))
	return executor.Change{Kept: keepErr == nil, Violations: change.Violations}, errors.Join(err, keepErr)
}

func keep(from, to string) error {
	if err := os.MkdirAll(to, 0o700); err != nil || checkout.In(to, checkout.Writable).Exists() {
		return err
	}
	return checkout.In(from, checkout.Writable).MoveTo(to)
}

// capture stores what is in a writable checkout, whose Whole it fills in.
func (e *Executor) capture(ctx context.Context, worked snapshot.Worked, capture executor.Capture) (executor.Change, error) {
	workspace := e.config.Repository.Workspace
	if worked.View.ID != capture.View {
		return executor.Change{}, problem.New(problem.Internal, "the record of the agent's checkout is lost").
			Hint("its files are in %s", worked.Folder)
	}
	var extraction snapshot.Extraction
	var err error
	if worked.Whole, err = workspace.Store.Load(ctx, capture.Start); err == nil {
		extraction, err = workspace.Extract(ctx, worked, capture.Drop, gate.SizeLimit)
	}
	if err != nil {
		return executor.Change{}, fmt.Errorf("read what the agent left: %w", err)
	}
	if extraction.Candidate == nil {
		return executor.Change{Violations: gate.Oversize(extraction.Oversize)}, nil
	}

	change := executor.Change{Tree: extraction.Candidate.ID, Order: run.Order{}, LeftBehind: extraction.LeftBehind}
	for path, rank := range extraction.Order {
		change.Order[run.QuotePath(path)] = rank
	}
	for _, path := range extraction.Unseen {
		const reason = "exists, but was kept from the agent, whose change would replace it"
		change.Violations = append(change.Violations, run.Violation{Path: path, Rule: run.RuleScope, Reason: reason})
	}
	ignored, err := workspace.KeepIgnored(ctx, worked.Folder, extraction.LeftBehind, withheldBy(capture))
	if ignored != nil {
		change.Ignored = ignored.ID
	}
	return change, err
}

// workedIn describes the writable checkout in dir, all but its Whole.
func workedIn(dir string) snapshot.Worked {
	left := checkout.In(dir, checkout.Writable)
	return left.Worked(left.Manifest().Tree())
}

func withheldBy(capture executor.Capture) snapshot.Withheld {
	return snapshot.Withheld{Hider: secrets.Hider(capture.Hiding), Values: capture.Secrets}
}
