package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"aether/internal/config"
	"aether/internal/state/store"
	"aether/orchestrator/executor"
	"aether/orchestrator/pipeline"
	"aether/orchestrator/run"
	"aether/orchestrator/verify"
)

// runSpec is what every run has before it is recorded.
type runSpec struct {
	session  *session
	area     *workArea
	settings run.Settings
	caller   Caller
	started  time.Time
	// parent is the run of which this one is a part, if any, and name its name there.
	parent *recording
	name   string
}

// rootSpec returns that of a run which is not part of another.
func rootSpec(s *session, caller Caller) runSpec {
	return runSpec{session: s, area: s.op.area, settings: s.settings, caller: caller, started: s.started}
}

// recording is a run that the store has as running. It implements pipeline.Records. The caller must close it.
type recording struct {
	spec     runSpec
	run      *run.Run
	db       *store.Store
	runner   executor.Runner
	verifier *verify.Verifier
	// agents limits how many of its parts work at once. It is nil until it has any.
	agents       *semaphore.Weighted
	room         int // as in executor.Info
	stopListener io.Closer
	stop         context.CancelFunc
}

// beginRecording stores r as running. From the first moment at which others can see the run, they can stop it,
// which ends the context that is returned.
func beginRecording(ctx context.Context, spec runSpec, r *run.Run) (_ context.Context, _ *recording, err error) {
	rec := &recording{spec: spec, run: r}
	if err := rec.prepare(ctx); err != nil {
		return nil, nil, err
	}
	ctx, rec.stop = context.WithCancel(ctx)
	if rec.stopListener, err = spec.area.dir.ListenForStop(rec.stop); err != nil {
		rec.stop()
		return nil, nil, err
	}
	if err := rec.add(ctx); err != nil {
		rec.close()
		return nil, nil, err
	}
	s := spec.session
	config := verifierConfig(s.op, spec.area, rec.runner, spec.settings, s.baseline.Tree, r.Kind)
	if spec.parent == nil {
		rec.verifier = verify.New(config)
	} else {
		rec.verifier = spec.parent.verifier.NewPart(config)
		rec.agents = spec.parent.agents
	}
	return ctx, rec, nil
}

func (rec *recording) close() {
	_ = rec.stopListener.Close()
	rec.stop()
}

// prepare opens the runner and the database, and completes the run's record.
func (rec *recording) prepare(ctx context.Context) error {
	s, r := rec.spec.session, rec.run
	// These take some milliseconds each, and need nothing of one another.
	var all errgroup.Group
	all.Go(func() (err error) {
		rec.runner, err = s.openRunner(ctx)
		return err
	})
	all.Go(func() (err error) {
		if rec.db, err = s.op.p.state.DB(ctx); err == nil && rec.spec.parent == nil {
			_, err = s.op.p.state.Recognize(ctx, s.op.place.Root)
		}
		return err
	})
	r.Subject = run.ShortenSubject(rec.spec.area.logs.Redact(r.Subject))
	if err := all.Wait(); err != nil {
		return err
	}
	go s.op.p.receiptKey() //nolint:errcheck // signing asks again
	info, err := rec.runner.Info(ctx)
	if err != nil {
		return err
	}
	settings := rec.spec.settings
	r.Status = run.Running
	r.Repository = s.op.place.Root
	r.StartedAt = rec.spec.started.UTC()
	r.Backend = info.Backend
	r.Venue = info.Venue
	rec.room = info.Room
	r.Image = settings.Image
	r.ImageDigest = settings.ImageDigest
	r.Seccomp = settings.Seccomp.Name
	r.Weakenings = config.Weakenings(settings)
	if parent := rec.spec.parent; parent != nil {
		r.PartOf, r.Part = parent.run.ID, rec.spec.name
	}
	return describeBaseline(s, r)
}

// describeBaseline says in a run what it starts on, and where the user stood.
func describeBaseline(s *session, r *run.Run) (err error) {
	r.Baseline = s.baseline.ID
	if r.LaunchedOn, err = s.head(); err != nil {
		return err
	}
	if s.inheritsBaseline {
		r.Head, r.Hidden = s.earlier.Head, s.earlier.Hidden
		return nil
	}
	r.Hidden = run.PathsOf(s.baseline.Hidden)
	if r.LaunchedOn != nil {
		head := *r.LaunchedOn
		head.Commit = cmp.Or(s.baseCommit, head.Commit)
		r.Head = &head
	}
	return nil
}

// add gives the run its row, or claims the one under which it has waited.
func (rec *recording) add(ctx context.Context) error {
	spec, r := rec.spec, rec.run
	add := rec.db.Runs.Add
	if spec.caller.queuedID != "" {
		r.ID = spec.caller.queuedID
		add = rec.db.Queue.Claim
	}
	if err := add(ctx, r, spec.settings, spec.area.dir.Owner()); err != nil {
		return err
	}
	spec.area.isRunning = true
	spec.area.logs.Keep(spec.session.op.p.home.Logs(r.ID))
	if spec.caller.onStart != nil {
		spec.caller.onStart(r)
	}
	return nil
}

// Checkpoint implements pipeline.Records.
func (rec *recording) Checkpoint(ctx context.Context, r *run.Run) error {
	rec.noteUsage()
	return rec.db.Runs.Save(ctx, r)
}

func (rec *recording) noteUsage() {
	if rec.spec.parent == nil { // the account is that of all its parts
		rec.run.Usage = rec.spec.session.account.Usage()
	}
}

// newPipeline returns the run's pipeline, with no repairs. Asked is what the user wanted, for a reviewer.
func (rec *recording) newPipeline(producer pipeline.Producer, asked string) *pipeline.Pipeline {
	p := &pipeline.Pipeline{
		Producer: producer,
		Verifier: rec.verifier,
		Records:  rec,
		Changes:  rec.spec.session.changes(),
		Scope:    rec.spec.settings.WriteScope(),
		Logs:     rec.spec.area.logs,
		Progress: rec.spec.area.progress,
	}
	if rec.spec.settings.Review != nil {
		p.Review = reviewer{rec, asked}.review
	}
	return p
}

// complete takes the run through its pipeline, and stores it with its verdict and its receipt.
func (rec *recording) complete(ctx context.Context, p *pipeline.Pipeline) (*run.Run, error) {
	r := rec.run
	err := p.Run(ctx, r)
	if r.Status == run.Interrupted && errors.Is(context.Cause(ctx), errShutDown) {
		r.Error = cmp.Or(r.Error, errShutDown.Error())
	}
	rec.noteUsage()
	if r.BestAttempt == "" { // else it has that attempt's checks
		r.Machines = rec.spec.session.sandboxes.executor.Machines(rec.spec.area.dir.Owner())
	}
	r.DurationMS = time.Since(rec.spec.started).Milliseconds()
	Receipts{rec.spec.session.op.p}.sign(r, rec.spec.settings)
	if saveErr := rec.db.Runs.Save(context.WithoutCancel(ctx), r); saveErr != nil {
		return nil, errors.Join(err, saveErr)
	}
	rec.spec.area.isRunning = false
	return r, err
}
