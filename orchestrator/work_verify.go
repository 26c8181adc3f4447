package orchestrator

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"aether/internal/config"
	"aether/internal/pattern"
	"aether/internal/phrase"
	"aether/internal/problem"
	"aether/internal/repo/placeholder"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
	"aether/internal/secrets"
	"aether/orchestrator/executor"
	"aether/orchestrator/pipeline"
	"aether/orchestrator/run"
	"aether/orchestrator/verify"
)

// Verify judges a subject as a new run.
func (w Work) Verify(ctx context.Context, request run.Request, subject run.Subject, caller Caller) (*run.Run, error) {
	s, err := openSession(ctx, w.p, request, caller, subject.Run, toVerify)
	if err != nil {
		return nil, err
	}
	defer s.close(ctx)
	r := &run.Run{Kind: run.KindTree, Subject: cmp.Or(request.Base, "the working tree")}
	var given pipeline.Given
	if given.Candidate, err = readSubject(ctx, s, r, subject, caller.Input); err != nil {
		return nil, err
	}
	ctx, rec, err := beginRecording(ctx, rootSpec(s, caller), r)
	if err != nil {
		return nil, err
	}
	defer rec.close()
	if !r.IsBaselineOnly() && !s.settings.InstallsChanges() { // else the baseline may need no setting up at all
		given.Prepare = rec.verifier.StartBaseline
	}
	return rec.complete(ctx, rec.newPipeline(conflictGuard{given, s}, ""))
}

// readSubject returns the tree to judge, and describes it in a new run.
func readSubject(
	ctx context.Context, s *session, r *run.Run, subject run.Subject, patch io.Reader,
) (candidate verify.Candidate, err error) {
	drop, err := config.ParseList("drop", subject.Drop, s.op.place.Pattern)
	if err != nil {
		return candidate, err
	}
	keep, err := config.ParseList("keep", subject.Keep, s.op.place.Pattern)
	if err != nil {
		return candidate, err
	}
	switch {
	case subject.Run != "":
		candidate, err = takeEarlierChange(ctx, s, r, drop)
		if err == nil && keep != nil && candidate.Tree != nil {
			candidate.Tree, err = takeIgnored(ctx, s, r, candidate.Tree, keep)
		}
	case subject.Patch != "":
		r.Kind, r.Subject = run.KindPatch, subject.Patch
		candidate.Tree, err = applyPatch(ctx, s, subject.Patch, patch, drop)
	case subject.Revision != "":
		r.Kind, r.Subject = run.KindRevision, subject.Revision
		candidate.Tree, err = mergeRevision(ctx, s, r, subject.Revision, drop)
	case s.staged != nil:
		r.Subject, r.Withheld = "what is staged", snapshot.HiddenChanges(s.baseline, s.staged, drop)
		candidate.Tree = snapshot.Drop(s.baseline.Tree, s.staged.Tree, drop)
		err = s.op.workspace.Store.Save(ctx, candidate.Tree, s.staged.Tree)
	default:
		candidate.Tree = s.baseline.Tree
	}
	candidate.IsImported = r.Kind == run.KindPatch || r.Kind == run.KindRevision
	for _, path := range r.Withheld {
		const reason = "is a hidden file, which no change can carry"
		violation := run.Violation{Path: path, Rule: run.RuleSensitive, Reason: reason}
		candidate.Violations = append(candidate.Violations, violation)
	}
	if err != nil || candidate.Tree == nil {
		return candidate, err
	}
	return candidate, s.changes().Record(ctx, r, candidate.Tree, candidate.Order)
}

func applyPatch(ctx context.Context, s *session, name string, from io.Reader, drop pattern.Set) (*tree.Tree, error) {
	patch, err := snapshot.ReadPatch(from)
	if err != nil {
		return nil, problem.New(problem.Usage, "read the patch %s: %w", name, err).
			Hint("for a change this large, commit it and use --rev")
	}
	return s.op.workspace.Patch(ctx, s.baseline.Tree, patch, drop, s.op.area.dir.Path)
}

// mergeRevision returns the baseline with a revision's change.
// It notes in r what the commits say, and the hidden files that they change besides.
func mergeRevision(ctx context.Context, s *session, r *run.Run, revision string, drop pattern.Set) (merged *tree.Tree, err error) {
	workspace, base := s.op.workspace, s.baseCommit
	tip, err := workspace.Resolve(ctx, revision)
	if err == nil && base == "" {
		base, err = workspace.Resolve(ctx, "HEAD")
	}
	if err != nil {
		return nil, err
	}
	if s.baseCommit == "" && tip == base { // it would be `unchanged`, which a script takes for a pass
		return nil, problem.New(problem.Usage, "%s is what you have checked out, so there is nothing to compare it with", revision).
			Hint("name the branch that it is to go into with --base BRANCH, or check your files as they are with `aether verify`")
	}
	merged, r.Withheld, err = workspace.Revision(ctx, s.baseline.Tree, base, tip, secrets.Hider(s.settings.Hiding), drop)
	if err != nil {
		return nil, err
	}
	if merged.ID == s.baseline.ID && r.Withheld == nil {
		s.op.area.progress.Notef("%s adds nothing to the baseline, so no check runs; --base REV compares it with another", revision)
	}
	messages, err := workspace.Repository.Messages(ctx, base, tip)
	for i := range messages {
		messages[i] = s.op.area.logs.Redact(messages[i])
	}
	r.Agent.Message = run.RevisionMessage(s.branchNamedBy(revision), messages, drop)
	return merged, err
}

// branchNamedBy returns the short name of the branch that a revision is, as far as its spelling says, or else the revision.
func (s *session) branchNamedBy(revision string) string {
	if head, _ := s.head(); revision == "HEAD" && head != nil { // taking the baseline has reported any error
		return cmp.Or(head.Branch, revision)
	}
	return strings.TrimPrefix(revision, "refs/heads/")
}

// takeEarlierChange makes r the run that judges the session's earlier one again.
func takeEarlierChange(
	ctx context.Context, s *session, r *run.Run, drop pattern.Set,
) (candidate verify.Candidate, err error) {
	earlier := s.earlier
	r.Follow(earlier, run.Work{})
	r.Withheld = slices.DeleteFunc(earlier.Withheld, drop.Match)
	if unfinished := earlier.Unfinished(); unfinished != nil {
		s.settings.LeftOut = unfinished
		if r.Subject != run.Encrypted { // the key brings a text back only for a whole placeholder
			r.Subject = "without " + phrase.Few(unfinished) + ": " + r.Subject
		}
	}
	change, err := earlierChange(ctx, s, drop)
	if err != nil {
		return candidate, err
	}
	candidate = verify.Candidate{Order: change.Order, Violations: change.Violations}
	if change.Tree.IsZero() {
		r.KeptBy, r.Start, r.View = earlier.KeptBy, earlier.Start, earlier.View
		return candidate, nil
	}
	trees := s.op.workspace.Store
	if s.settings.NarrowedScope != nil && !earlier.Start.IsZero() {
		r.Start = earlier.Start
		if candidate.Start, err = trees.Load(ctx, r.Start); err != nil {
			return candidate, err
		}
	}
	if candidate.Tree, err = trees.Load(ctx, change.Tree); err != nil {
		return candidate, err
	}
	return candidate, s.changes().AddIgnored(ctx, r, change.Ignored)
}

// earlierChange returns that of the session's earlier run, and reads it now if that run could not.
func earlierChange(ctx context.Context, s *session, drop pattern.Set) (executor.Change, error) {
	earlier, trees := s.earlier, s.op.workspace.Store
	if earlier.Candidate.IsZero() && earlier.KeptBy != "" {
		capture := captureOf(earlier, s.settings.Hiding, s.op.secrets.Values())
		capture.KeptBy, capture.Drop = earlier.KeptBy, drop
		return s.sandboxes.executor.Recover(ctx, "", capture)
	}
	if err := earlier.HasChange(); err != nil {
		return executor.Change{}, err
	}
	whole, err := trees.Load(ctx, earlier.Candidate)
	if err != nil {
		return executor.Change{}, err
	}
	rest := snapshot.Drop(s.baseline.Tree, whole, drop)
	return executor.Change{Tree: rest.ID, Order: run.OrderOf(earlier.Files)}, trees.Save(ctx, rest, whole)
}

// takeIgnored moves the run's ignored files that keep covers into a candidate.
// A credential that the agent has moved into one of those gets its value back.
func takeIgnored(ctx context.Context, s *session, r *run.Run, candidate *tree.Tree, keep pattern.Set) (*tree.Tree, error) {
	if r.Ignored.IsZero() {
		return nil, problem.New(problem.Usage, "--keep: run %s has kept no ignored file", r.Parent).
			Hint("a run keeps up to %s, and no installed package, cache or secret", snapshot.IgnoredLimit.Limit())
	}
	whole, err := s.changes().TakeIgnored(ctx, r, candidate, keep)
	if err != nil {
		return nil, err
	}
	s.op.area.progress.Notef("git ignores the files that --keep takes; " +
		"once they are applied, `git add -f` them, or later runs will lack them")
	view, err := s.mask(ctx, s.baseline.Tree)
	if err != nil || view.ID == s.baseline.ID {
		return whole, err
	}
	return placeholder.RestoreAdded(ctx, s.op.workspace.Store, s.baseline.Tree, view, whole)
}
