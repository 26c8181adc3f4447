package orchestrator

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"aether/internal/agent/broker"
	"aether/internal/agent/conversation"
	"aether/internal/config"
	"aether/internal/phrase"
	"aether/internal/repo/checkout"
	"aether/internal/repo/placeholder"
	"aether/internal/repo/snapshot"
	"aether/internal/repo/tree"
	"aether/internal/secrets"
	"aether/internal/service"
	"aether/orchestrator/executor"
	"aether/orchestrator/pipeline"
	"aether/orchestrator/run"
)

// session is an operation with its settings and its baseline. A run shares it with all its parts.
// The caller must close it.
type session struct {
	op        *operation
	flags     run.Flags
	settings  run.Settings
	sandboxes *sandboxes
	baseline  *snapshot.Baseline
	account   *broker.Account
	purse     *conversation.Purse
	kits      kits
	started   time.Time
	published *service.Published // nil without --publish
	// earlier is the run that is judged again, followed up or resumed, if any.
	earlier *run.Run
	// conversation is the run whose agent a follow-up goes on with: earlier, or one that it follows.
	conversation *run.Run
	// conflicts are those that a follow-up has to resolve. Versions, after a rebase, has the files that it picks from.
	conflicts []run.Conflict
	versions  *tree.Tree
	// staged is what the index has, if that is to be judged.
	staged *snapshot.Baseline
	// inheritsBaseline says that the baseline is earlier's. Otherwise baseCommit has any commit that it was taken from.
	inheritsBaseline bool
	baseCommit       string
	// head returns where the working tree stood when the session began.
	head func() (*run.Head, error)

	opening sync.Mutex
	runner  executor.Runner // from the first call of openRunner
}

// purpose says what a session is for, and so what it can start early.
type purpose int

const (
	toLook   purpose = iota // it starts no sandbox, and reads no key
	toRun                   // an agent will work
	toVerify                // checks will run at once
	toExec                  // a command will run at once, and nothing is recorded
)

// openSession reads the settings and takes the baseline. If earlierID is not "", both are that run's.
func openSession(
	ctx context.Context, p *process, request run.Request, caller Caller, earlierID string, purpose purpose,
) (_ *session, err error) {
	s := &session{flags: request.Flags, started: time.Now()}
	place, err := s.locate(ctx, p, request, earlierID, purpose)
	if err != nil {
		return nil, err
	}
	if s.op, err = openOperation(ctx, p, place); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.close(ctx)
		}
	}()
	readHead := s.op.readHead
	if purpose == toExec { // it records nothing, and only has to be on the same branch
		readHead = s.op.readBranch
	}
	s.head = sync.OnceValues(func() (*run.Head, error) { return readHead(ctx) })
	go s.head() //nolint:errcheck // whatever needs it asks again

	if err := s.readSettings(ctx, request, caller); err != nil {
		return nil, err
	}
	if err := s.startSandboxes(ctx, request.Work, purpose); err != nil {
		return nil, err
	}
	if err := s.takeBaseline(ctx, request); err != nil {
		return nil, err
	}
	if purpose == toRun && request.Work.HasOwnAgent() { // not sooner: a large tree's snapshot keeps all processors busy
		s.sandboxes.executor.PrepareCheckout(ctx, s.op.area.dir.Owner(), checkout.Sealed, s.baseline.ID)
	}
	return s, completeSettings(ctx, s)
}

// locate finds the working tree, and the earlier run if there is one. A follow-up waits here for that to end.
func (s *session) locate(
	ctx context.Context, p *process, request run.Request, earlierID string, purpose purpose,
) (place config.Place, err error) {
	if earlierID == "" {
		return p.home.LocateProject(request.Dir)
	}
	if s.earlier, err = (Runs{p}).Get(ctx, earlierID); err != nil {
		return place, err
	}
	if place, err = p.state.LocateIn(ctx, s.earlier, request.Dir); err != nil {
		return place, err
	}
	if purpose == toRun && request.Work.Continue != "" {
		s.earlier, err = awaitEnd(ctx, p, s.earlier)
		s.started = time.Now()
	}
	return place, err
}

// readSettings takes them from the files, or else from the earlier run.
func (s *session) readSettings(ctx context.Context, request run.Request, caller Caller) (err error) {
	if s.earlier == nil {
		if s.settings, s.baseCommit, err = freshSettings(ctx, s.op, request, caller); err != nil {
			return err
		}
		return s.adoptIncludeFile(ctx, request.Base)
	}
	s.conflicts = s.earlier.OpenConflicts()
	if err := s.op.repository.BorrowFor(ctx, s.earlier); err != nil {
		return err
	}
	s.settings, err = inheritedSettings(ctx, s.op, request, s.earlier)
	return err
}

// startSandboxes begins all that needs only the settings, so that it goes on beside the snapshot.
func (s *session) startSandboxes(ctx context.Context, work run.Work, purpose purpose) (err error) {
	if s.earlier == nil && (purpose == toVerify || purpose == toExec) {
		s.settings.Network = run.Network{} // no agent has a part in it
	}
	if purpose != toLook {
		if s.published, err = publish(ctx, s.settings.Publish, work, s.op.area.progress); err != nil {
			return err
		}
	}
	if s.sandboxes, err = openSandboxes(ctx, s.op, &s.settings); err != nil {
		return err
	}
	if purpose != toLook {
		s.sandboxes.executor.PrepareSandbox(s.op.area.dir.Owner())
		s.sandboxes.executor.PrepareImage()
	}
	s.account = broker.NewAccount(s.settings.Agent.Budget)
	s.purse = conversation.NewPurse(s.op.p.home, s.account, s.settings.Agent.Budget)
	switch purpose {
	case toRun:
		if work.IsBareRebase() && s.earlier.CallsAgent(s.settings) { // it is not yet known whether that will be needed
			work.Rebase = false
		}
		loadKeys(ctx, s, work)
		if work.HasOwnAgent() {
			s.sandboxes.executor.PrepareCheckout(ctx, s.op.area.dir.Owner(), checkout.Writable, tree.ID{})
		}
	case toVerify, toExec:
		s.sandboxes.executor.PrepareCheckout(ctx, s.op.area.dir.Owner(), checkout.Sealed, tree.ID{})
	}
	return nil
}

func (s *session) close(ctx context.Context) {
	if s.published != nil {
		s.published.Close()
	}
	if s.runner != nil {
		_ = s.runner.Close() // it only lets go of caches
	}
	if s.sandboxes != nil {
		s.sandboxes.close()
	}
	s.op.close(ctx)
}

func (s *session) takeBaseline(ctx context.Context, request run.Request) (err error) {
	if s.earlier != nil && !s.earlier.IsFollowedOnTodaysFiles(request.Work, s.op.place.Root) {
		s.inheritsBaseline = true
		s.baseline, err = s.op.workspace.Recall(ctx, s.earlier.Baseline, s.earlier.Hidden.First)
		return err
	}
	end := s.op.area.progress.Step("snapshot")
	if request.Staged {
		err = s.snapshotStaged(ctx, request.IndexFile)
	} else {
		s.baseline, err = s.op.repository.Snapshot(ctx, s.baseCommit, s.settings.Hiding)
	}
	if err != nil {
		end(false, "")
		return err
	}
	s.settings.HistoryTip = s.baseCommit
	detail := phrase.Count(len(s.baseline.Files), "file")
	if len(s.baseline.Hidden) > 0 {
		detail += "; hid " + phrase.Few(s.baseline.Hidden)
	}
	end(true, detail)
	if unfetched := s.baseline.Unfetched; unfetched != nil {
		s.op.area.progress.Notef(
			"sandboxes get only Git LFS pointers for %s; for their content, run `git lfs fetch REMOTE %s`",
			phrase.Few(unfetched), s.baseCommit)
	}
	return s.pinBranch()
}

// snapshotStaged stores the index, and takes HEAD as the baseline. Before the first commit, the index is both.
func (s *session) snapshotStaged(ctx context.Context, indexFile string) (err error) {
	if s.staged, err = s.op.workspace.SnapshotIndex(ctx, indexFile, secrets.Hider(s.settings.Hiding)); err != nil {
		return err
	}
	head, err := s.head()
	if err != nil {
		return err
	}
	if s.baseCommit = cmp.Or(s.baseCommit, head.Commit); s.baseCommit == "" {
		s.baseline = s.staged
		return nil
	}
	s.baseline, err = s.op.repository.Snapshot(ctx, s.baseCommit, s.settings.Hiding)
	return err
}

// pinBranch settles which branch the sandboxes are on, so that a run is judged again on the same.
func (s *session) pinBranch() error {
	head, err := s.head()
	if head != nil {
		s.settings.Branch = cmp.Or(head.Branch, run.Detached)
	}
	return err
}

// openRunner returns the one runner that the session has. It finds the toolchains on first use.
func (s *session) openRunner(ctx context.Context) (_ executor.Runner, err error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.runner == nil {
		s.runner, err = s.sandboxes.openRunner(ctx, s.settings, s.baseline)
	}
	return s.runner, err
}

func (s *session) changes() pipeline.Changes {
	return pipeline.Changes{Trees: s.op.workspace.Store, Baseline: s.baseline.Tree}
}

// placeholders returns what masks the credentials in the session's trees.
func (s *session) placeholders(ctx context.Context) (*placeholder.Trees, error) {
	return s.op.workspace.Placeholders(ctx, s.baseline.Tree, secrets.Hider(s.settings.Hiding))
}

// mask returns a tree as an agent may see it. From then on, the credentials in it are redacted in the logs.
func (s *session) mask(ctx context.Context, t *tree.Tree) (*tree.Tree, error) {
	placeholders, err := s.placeholders(ctx)
	if err != nil {
		return nil, err
	}
	masked, values, err := placeholders.Mask(ctx, t)
	s.op.secrets.Add(slices.Concat(values, s.op.workspace.ModelKeys)...)
	return masked, err
}
