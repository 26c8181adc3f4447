package orchestrator

import (
	"context"
	"errors"
	"slices"
	"time"

	"aether/internal/store"
)

func (q *Queue) nudge() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// upkeepInterval is how often a queue looks for what other processes have left it.
const upkeepInterval = 5 * time.Second

// Work runs what is queued, the oldest first, and tells ended of each. When ctx ends, it interrupts what is running, and returns once that work is saved.
func (q *Queue) Work(ctx context.Context, ended func(*Run)) error {
	upkeep := time.NewTicker(upkeepInterval)
	defer upkeep.Stop()
	taken, done := map[string]bool{}, make(chan string)
	for ctx.Err() == nil {
		queued, err := q.Entries(ctx, "", store.Query{Statuses: []store.Status{store.Queued}})
		if err != nil {
			q.o.notef("%v", err)
		}
		for _, entry := range slices.Backward(queued) {
			if !taken[entry.ID] && len(taken) < q.Jobs {
				taken[entry.ID] = true
				go func() {
					if run, err := q.start(ctx, entry.ID); run != nil {
						ended(run)
					} else if err != nil && ctx.Err() == nil { // the store is in trouble
						q.o.notef("run %s: %v", entry.ID, err)
						time.Sleep(time.Second)
					}
					done <- entry.ID
				}()
			}
		}
		select {
		case id := <-done:
			delete(taken, id)
		case <-upkeep.C:
			if q.o.recoverWork(ctx); len(taken) == 0 {
				q.o.Tidy(ctx)
			}
		case <-q.wake:
		case <-ctx.Done():
		}
	}
	for range taken {
		<-done
	}
	return nil
}

// start carries out a queued run. It is claimed just before its first sandbox, so a crash leaves it either queued and untouched, or interrupted.
func (q *Queue) start(ctx context.Context, id string) (*Run, error) {
	pending, err := q.o.db.Get(ctx, id)
	if err != nil || pending.Status != store.Queued {
		return nil, err
	}
	request, task, err := q.recall(ctx, id)
	if request.queued = id; pending.Preview != nil {
		task.Expect, task.Approve = pending.Preview.Digest, func(*Preview) bool { return true }
	}
	var run *Run
	if err == nil {
		run, err = q.o.Run(ctx, request, task)
	}
	if run != nil || ctx.Err() != nil {
		return run, nil
	} else if errors.Is(err, errUnexpected) {
		pending.Status, pending.Error = store.Proposed, "the files or the settings changed after it was approved"
		pending.Preview, err = q.preview(ctx, request, task)
	}
	if err != nil {
		pending.Status, pending.Verdict, pending.Error = store.Errored, store.Errored, err.Error()
	}
	if err := q.o.db.Advance(ctx, pending, store.Queued); errors.Is(err, store.ErrMoved) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return pending, nil
}
