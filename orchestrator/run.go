package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"aether/internal/checkout"
	"aether/internal/config"
	"aether/internal/gate"
	"aether/internal/pattern"
	"aether/internal/problem"
	"aether/internal/runlog"
	"aether/internal/snapshot"
	"aether/internal/store"
	"aether/internal/tree"
	"aether/sandbox"
)

// Run lets a command change a copy of the baseline, and judges what it leaves. Stdin may be nil.
func (o *Orchestrator) Run(ctx context.Context, request Request, args []string, stdin io.Reader) (*Run, error) {
	j, _, err := o.start(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	defer j.close(ctx)
	return j.record(ctx, &Run{Kind: store.KindCommand, Subject: config.Quote(args)}, func(ctx context.Context) (store.Status, error) {
		return j.runAgent(ctx, sandbox.Spec{Args: args, Stdin: stdin, WorkDir: j.place.Folder})
	})
}

func (j *job) runAgent(ctx context.Context, command sandbox.Spec) (store.Status, error) {
	warmUp, err := j.startWarmUp(ctx)
	if err != nil {
		return "", err
	}
	defer warmUp.abandon()
	result, agentErr := j.agentStep(ctx, command)
	if !j.work.has(agentNote) {
		return "", agentErr
	}

	// However the agent ended, its work is kept.
	saving := context.WithoutCancel(ctx)
	if agentErr != nil {
		warmUp.abandon()
		if err := j.work.awaitSandboxes(saving); err != nil {
			return "", errors.Join(agentErr, err, j.keep(j.run, j.work.path))
		}
	}
	extraction, err := j.extract(saving, j.workspace, j.run, j.work.path)
	switch {
	case err != nil || agentErr != nil:
		return "", errors.Join(agentErr, err)
	case !result.succeeded():
		return store.AgentFailed, nil
	}
	return j.judge(ctx, extraction, warmUp)
}

func (j *job) agentStep(ctx context.Context, command sandbox.Spec) (result outcome, err error) {
	end := j.observer.Step("agent")
	defer func() { end(err == nil && result.succeeded(), describeOutcome(result, err)) }()
	worktree, err := j.project().pool().Take(checkout.Writable, j.work.path, j.baseline.ID)
	if err == nil {
		err = worktree.Sync(ctx, j.workspace.Store, j.baseline.Tree, j.mtimes(j.baseline.Tree))
	}
	if err == nil {
		err = os.WriteFile(j.work.entry(agentNote), nil, 0o600)
	}
	if err != nil {
		return result, err
	}
	log, err := runlog.Create(j.home.logs(j.run.ID), "agent", j.secrets, j.observer.Output)
	if err != nil {
		return result, err
	}
	command.Stdout, j.run.Agent.Log = log, log.Name()
	result, err = j.runStep(ctx, step{Spec: command, checkout: worktree, timeout: j.settings.Timeout})
	if result.duration > 0 {
		j.run.Agent.ExitCode, j.run.Agent.Stopped = &result.code, result.stopped
	}
	return result, errors.Join(err, log.Close())
}

func describeOutcome(result outcome, err error) string {
	switch {
	case errors.Is(err, context.Canceled):
		return "stopped"
	case err != nil || result.succeeded():
		return ""
	case result.stopped != "":
		return result.stopped
	}
	return fmt.Sprintf("exit %d", result.code)
}

// extract records what is in the writable checkout in holder as the run's candidate.
// If that cannot be done, the checkout is kept with the run.
func (o *Orchestrator) extract(ctx context.Context, workspace *snapshot.Workspace, run *Run, holder string) (snapshot.Extraction, error) {
	extraction, baseline, err := extractFrom(ctx, workspace, holder, run.Baseline, nil)
	if err != nil || extraction.Candidate == nil {
		return extraction, errors.Join(err, o.keep(run, holder))
	}
	run.LeftBehind = store.PathsOf(extraction.LeftBehind)
	return extraction, describeChange(ctx, workspace.Store, run, baseline, extraction)
}

func extractFrom(ctx context.Context, workspace *snapshot.Workspace, holder string, baselineID tree.ID, drop pattern.Set) (snapshot.Extraction, *tree.Tree, error) {
	worktree := checkout.In(holder, checkout.Writable)
	baseline := worktree.Manifest().Tree()
	if baseline.ID != baselineID {
		return snapshot.Extraction{}, nil, problem.New(problem.Internal, "the record of the agent's checkout is lost").Hint("its files are in %s", worktree.Worktree())
	}
	extraction, err := workspace.Extract(ctx, worktree.Worktree(), worktree.Manifest(), baseline, drop, gate.SizeLimit)
	if err != nil {
		err = fmt.Errorf("read what the agent left: %w", err)
	}
	return extraction, baseline, err
}

// keep moves the agent's checkout out of the pool's reach, for `verify RUN --drop`.
func (o *Orchestrator) keep(run *Run, holder string) error {
	kept := checkout.In(o.home.run(run.ID), checkout.Writable)
	err := os.MkdirAll(o.home.run(run.ID), 0o700)
	if err == nil && !kept.Exists() {
		err = checkout.In(holder, checkout.Writable).MoveTo(o.home.run(run.ID))
	}
	if err == nil {
		run.KeptBy = run.ID
	}
	return err
}
