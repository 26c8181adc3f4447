package orchestrator

import (
	"context"
	"errors"
	"slices"

	"aether/internal/problem"
	"aether/internal/repo/git"
	"aether/internal/repo/tree"
	"aether/internal/secrets"
	"aether/orchestrator/run"
)

// plannedCommit is the commit that an apply will make, once the checks have passed its tree.
type plannedCommit struct {
	target
	head  run.Head
	draft *git.Draft
}

// planCommit merges what was asked for into HEAD. It returns nil if no commit was asked for.
// It writes nothing to the repository, and refuses all that it can before any check runs.
func (l *landing) planCommit(ctx context.Context) (*plannedCommit, error) {
	r, workspace := l.run, l.op.workspace
	if !l.asked.Commits() {
		return nil, nil
	}
	head, err := l.op.readHead(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.CanCommitOn(head, l.asked); err != nil {
		return nil, err
	}
	if l.asked.Branch != "" {
		err := workspace.Repository.CanMakeBranch(ctx, l.asked.Branch)
		if _, isTaken := errors.AsType[*git.BranchExistsError](err); isTaken {
			return nil, r.RefuseTakenBranch(err, *head, l.asked)
		}
		if err != nil {
			return nil, err
		}
	}
	c := &plannedCommit{head: *head}
	if c.target, err = l.mergeIntoHead(ctx, head.Commit); err != nil {
		return nil, err
	}
	c.draft, err = workspace.Repository.Draft(ctx, head.Commit, c.changes(), workspace.Store.Bare, l.op.area.dir.Path)
	return c, err
}

func (l *landing) mergeIntoHead(ctx context.Context, commit string) (t target, err error) {
	r, workspace := l.run, l.op.workspace
	committed := r.InFiles()
	if r.HasUncommittedPart() {
		committed = r.Baseline
	}
	like, err := workspace.Store.Load(ctx, committed)
	if err != nil {
		return t, err
	}
	t.mix = run.OnHead
	if t.onto, err = workspace.SnapshotCheckedOut(ctx, commit, like, secrets.Hider(l.settings.Hiding)); err != nil {
		return t, err
	}
	if t.piece, err = l.pieceFor(ctx, t.onto.Tree, committed); err != nil {
		return t, err
	}
	switch conflicts, err := l.merge(ctx, &t); {
	case err != nil:
		return t, err
	case len(conflicts) > 0:
		return t, l.refuseOnHead(ctx, t.onto.Tree, conflicts)
	case t.tree.ID == t.onto.ID:
		return t, errCommitted
	}
	return t, nil
}

// refuseOnHead finds out whether conflicts with HEAD come of edits that the user has not committed.
func (l *landing) refuseOnHead(ctx context.Context, head *tree.Tree, conflicts []string) error {
	now, err := l.snapshot(ctx)
	if err != nil {
		return err
	}
	var uncommitted []string
	for _, change := range tree.Diff(head, now.Tree) {
		if slices.Contains(conflicts, change.Path) {
			uncommitted = append(uncommitted, change.Path)
		}
	}
	return l.run.RefuseOnHead(conflicts, uncommitted, l.asked)
}

var errCommitted = problem.New(problem.Refused, "HEAD has this change already").
	Hint("there is nothing left to commit here; for another branch, switch to that first")

// writeCommit writes the commit's objects, and returns the move that puts it on its branch.
func (l *landing) writeCommit(ctx context.Context, c *plannedCommit, message string) (*git.Move, error) {
	commit, err := c.draft.Commit(ctx, message)
	if errors.Is(err, git.ErrEmptyCommit) { // it changes only line endings that git converts
		return nil, errCommitted
	}
	if branch := l.asked.Branch; branch != "" {
		return &git.Move{Ref: git.RefOf(branch), Commit: commit}, err
	}
	return &git.Move{Ref: git.RefOf(c.head.Branch), Before: c.head.Commit, Commit: commit, IsHead: true}, err
}

// story returns the work that a commit of the run's change on head would add.
func (l *landing) story(ctx context.Context, head *tree.Tree) (story run.Story) {
	for r := l.run; ; {
		parent, err := l.db.Runs.Get(ctx, r.Parent)
		if r.AddsWork() || err != nil { // with no parent to tell of the earlier work, this run has to
			story.Steps = slices.Insert(story.Steps, 0, r)
		}
		story.IsPart = story.IsPart || r.HasCommittedPart()
		if err != nil || parent.Baseline != r.Baseline && !r.Rebased || l.hasChangeOf(ctx, head, parent) {
			return story
		}
		if !r.AddsWork() && !r.Rebased {
			story.Dropped = append(story.Dropped, parent.PathsNotIn(r, l.run)...)
		}
		r = parent
	}
}

// hasChangeOf reports whether a tree is known to have all of a run's change.
func (l *landing) hasChangeOf(ctx context.Context, head *tree.Tree, r *run.Run) bool {
	if r.Candidate.IsZero() {
		return false
	}
	trees := l.op.workspace.Store
	baseline, candidate, err := loadBoth(ctx, trees, r.Baseline, r.Candidate)
	if err != nil {
		return false
	}
	merged, _, err := trees.Merge(ctx, baseline, head, candidate)
	return err == nil && merged != nil && merged.ID == head.ID
}
