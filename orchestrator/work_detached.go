package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"net"
	"time"

	"aether/internal/config"
	"aether/internal/problem"
	"aether/internal/shell"
	"aether/internal/state"
	"aether/internal/state/store"
	"aether/orchestrator/run"
)

// Detached carries out one run for a user who does not wait for it. It is the same run as any other:
// this process has it in hand, and keeps its environment to itself. The caller must End it.
type Detached struct {
	p         *process
	ownership *state.Ownership // from when the run is recorded
	id        string
}

// Detach returns what carries out a detached run.
func (w Work) Detach() *Detached { return &Detached{p: w.p} }

// Run is Work.Run. It calls onRecord as soon as others can attach to the run, and stops the run if that fails.
// A follow-up of a run that has yet to end is recorded at once, as queued.
func (d *Detached) Run(
	ctx context.Context, request run.Request, caller Caller, onRecord func(*run.Run) error,
) (*run.Run, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	announce := func(r *run.Run) {
		ownership, err := d.p.home.OwnRun(ctx, r.ID)
		if err == nil {
			d.ownership, d.id = ownership, r.ID
			err = onRecord(r)
		}
		if err != nil {
			stop(err)
		}
	}
	if request.Work.Continue != "" {
		earlier, err := Runs{d.p}.Get(ctx, request.Work.Continue)
		if err != nil {
			return nil, err
		}
		if earlier.WillEnd() {
			return d.runAfter(ctx, earlier, request, caller, announce)
		}
	}
	caller.onStart = announce
	return Work{d.p}.Run(ctx, request, caller)
}

// runAfter has a follow-up wait in the queue, where only this process may start it.
func (d *Detached) runAfter(
	ctx context.Context, earlier *run.Run, request run.Request, caller Caller, announce func(*run.Run),
) (*run.Run, error) {
	db, err := d.p.state.DB(ctx)
	if err != nil {
		return nil, err
	}
	queued, err := d.describeQueued(ctx, db, earlier, request)
	if err != nil {
		return nil, err
	}
	dir, err := d.p.home.NewWorkDir(earlier.Repository) // if this process dies, the next command withdraws the run
	if err != nil {
		return nil, err
	}
	defer dir.Unlock()
	defer dir.Remove()
	if queued, err = db.Queue.Enqueue(ctx, queued, run.Submission{}, dir.Owner()); err != nil {
		return nil, err
	}
	announce(queued)

	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go d.stopIfWithdrawn(waiting, db, stop)
	caller.queuedID = queued.ID
	r, err := Work{d.p}.Run(waiting, request, caller)
	if r != nil {
		return r, err
	}
	if waiting.Err() != nil { // whatever it was waiting for is of no interest
		err = context.Cause(waiting)
	}
	err = queued.Finish("", err)
	if saveErr := db.Queue.Advance(ctx, queued, run.Queued); !errors.Is(saveErr, store.ErrMoved) {
		err = errors.Join(err, saveErr)
	}
	return queued, err
}

// stopIfWithdrawn calls stop if the run is stopped or removed while it is queued.
func (d *Detached) stopIfWithdrawn(ctx context.Context, db *store.Store, stop func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		switch r, err := db.Runs.Get(ctx, d.id); {
		case errors.Is(err, run.ErrRemoved), err == nil && r.Baseline.IsZero() && r.Status == run.Interrupted:
			stop()
			return
		case err == nil && r.Status != run.Queued:
			return
		}
	}
}

// describeQueued returns the record of a follow-up that has yet to start, unless the request is plainly wrong.
func (d *Detached) describeQueued(
	ctx context.Context, db *store.Store, earlier *run.Run, request run.Request,
) (*run.Run, error) {
	work := request.Work
	if err := work.Check(); err != nil {
		return nil, err
	}
	place, err := d.p.state.LocateIn(ctx, earlier, request.Dir)
	if err != nil {
		return nil, err
	}
	settings, err := db.Runs.Settings(ctx, earlier.ID)
	if err != nil {
		return nil, err
	}
	if err := config.Override(&settings, request.Flags, place); err != nil {
		return nil, err
	}
	r := &run.Run{
		Status:     run.Queued,
		Repository: place.Root,
		Parent:     earlier.ID,
		Head:       earlier.Head,
		Kind:       run.KindCommand,
		StartedAt:  time.Now().UTC(),
	}
	if work.IsPrompt() {
		r.Kind = run.KindPrompt
		r.Agent.Name = cmp.Or(settings.Agent.Name, earlier.Agent.Name)
	}
	subject := cmp.Or(work.Prompt, shell.Quote(work.Command), "(after "+earlier.ID+")")
	r.Subject = run.ShortenSubject(Redactor(settings.SecretEnv)(subject))
	return r, nil
}

// Listen opens the way to the run's terminal. It is for onRecord.
func (d *Detached) Listen() (net.Listener, error) { return d.ownership.Listen() }

// End keeps the error with which the owner ends, if any, for those who attach.
func (d *Detached) End(ctx context.Context, err error) {
	if d.ownership == nil {
		return
	}
	var ending state.Ending
	ctx = context.WithoutCancel(ctx)
	if r, getErr := (Runs{d.p}).Get(ctx, d.id); getErr == nil && err != nil {
		redact, _ := Runs{d.p}.RedactorFor(ctx, r)
		ending.Status = r.Status
		ending.Error = redact(err.Error())
		ending.Hint = redact(problem.HintOf(err))
		ending.Class = problem.ClassOf(err)
	}
	_ = d.ownership.End(ending) // nobody is there to tell; those who attach learn that it has said nothing
}
