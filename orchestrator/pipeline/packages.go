package pipeline

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"aether/internal/agent/prompt"
	"aether/internal/lazy"
	"aether/internal/repo/tree"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
	"aether/orchestrator/verify"
)

// updateStaleLocks takes a candidate's evidence, and returns the final one. If the candidate could not be set up because
// its lock files are stale, they are updated, and the run's change has them from then on.
// A patch or a commit is judged as it is.
func (p *Pipeline) updateStaleLocks(
	ctx context.Context, r *run.Run, candidate verify.Candidate, evidence run.Evidence,
) (run.Evidence, error) {
	setup := p.Verifier.Setup()
	failsSetup := setup != nil && setup.ForChange && setup.Status.Fails() && evidence.Fails()
	if !failsSetup || candidate.IsImported || p.Scope == nil {
		return evidence, nil
	}
	id, err := p.Verifier.UpdateLocks(ctx, candidate.Tree)
	if err != nil || id == candidate.Tree.ID {
		return evidence, err
	}
	locked, err := p.Changes.Trees.Load(ctx, id)
	if err != nil {
		return evidence, err
	}
	for _, change := range tree.Diff(candidate.Tree, locked) {
		if !p.Scope.Match(change.Path) {
			p.Progress.Notef("%s is out of date, and outside the scope", run.QuotePath(change.Path))
			return evidence, nil
		}
	}
	candidate.Tree = locked
	p.Changes.list(r, locked, candidate.Order)
	return p.recordAndCheck(ctx, r, candidate)
}

// handOverPackages gives the next turn the packages of the work so far, if those can be installed.
// What an agent installs itself is gone with its sandbox.
func (w *Worker) handOverPackages(ctx context.Context, r *run.Run) error {
	soFar := r.Candidate
	if r.Agent.Rounds == 0 {
		soFar = w.Start.ID
		if _, err := w.Verifier.Install(ctx, w.Start); err != nil && !errors.Is(err, executor.ErrSetup) {
			return err
		}
	}
	w.Turns.Step.Dependencies = w.Verifier.PackagesOf(soFar)
	return nil
}

// downloadAttempts match what package managers print with no network, an agent's command to add a package,
// and an agent that asks for the flag, as it is told to.
var downloadAttempts = []func() *regexp.Regexp{
	lazy.Regexp(`(EAI_AGAIN|ENOTFOUND|ECONNREFUSED|ENETUNREACH).*(registry|npm)|ERR_PNPM_META_FETCH_FAIL|` +
		`(?i:npm err\S* (code|errno) (EAI_AGAIN|ENOTFOUND|ECONNREFUSED))|GOPROXY=off|` +
		`(?i:network (connectivity is|was) disabled)|No matching distribution found|--offline was specified`),
	lazy.Regexp(`(?m)^\$ .*\b((npm|pnpm|yarn|bun|pip3?|uv|poetry|cargo) (install|add|i)|go get)\b`),
	lazy.Regexp(`--allow-packages`),
}

// triedToDownload reports whether an agent's log shows that it would have downloaded packages.
func triedToDownload(logs run.Logs, name string) bool {
	const lines = 500
	return showsDownloadAttempt(logs.Excerpt(name, lines))
}

func showsDownloadAttempt(output string) bool {
	output = strings.ReplaceAll(output, prompt.AskForPackages, "") // some agents print their prompt
	matches := func(sign func() *regexp.Regexp) bool { return sign().MatchString(output) }
	return output != "" && slices.ContainsFunc(downloadAttempts, matches)
}
