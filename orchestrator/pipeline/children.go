package pipeline

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"aether/internal/problem"
	"aether/internal/repo/tree"
	"aether/orchestrator/run"
	"aether/orchestrator/verify"
)

// DefaultJobs is how many agents work at once, unless the user says.
const DefaultJobs = 4

// Child is a task or an attempt, which is carried out as a run of its own.
type Child struct {
	Name     string
	Settings run.Settings
	Work     run.Work
	Start    *tree.Tree
	Order    run.Order
	AtRoot   bool // it starts there, and not where the user stands
	Progress run.Progress
	// OnStart is called once its run has been recorded. It must not keep the run.
	OnStart func(*run.Run)
}

// Children runs the parts of a run, and keeps its record of them up to date.
type Children struct {
	// Launch carries out a child. It returns no run if that could not start.
	Launch func(ctx context.Context, child Child) (*run.Run, error)
	// Agents has a slot for each agent that may work at once. A plan's tasks share it with their attempts.
	Agents   *semaphore.Weighted
	Verifier *verify.Verifier
	Changes  Changes
	Records  Records
	Progress run.Progress

	mutex sync.Mutex // guards the run's parts
}

// supervise prepares once what all parts need, and shows their table for as long as work goes on.
func (c *Children) supervise(ctx context.Context, r *run.Run, title string, work func() (ok bool, err error)) error {
	if _, err := prepare(ctx, c.Verifier, c.Changes.Baseline); err != nil {
		return err
	}
	end := c.Progress.Step(title)
	c.Progress(run.Event{Kind: run.PartsChanged, Parts: slices.Clone(r.Parts())})
	ok, err := work()
	c.Progress(run.Event{Kind: run.PartsChanged})
	end(ok && err == nil, "")
	return err
}

// part returns a copy of one of the run's parts.
func (c *Children) part(r *run.Run, i int) run.Part {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return r.Parts()[i]
}

func (c *Children) update(r *run.Run, i int, change func(*run.Part)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	change(&r.Parts()[i])
	c.Progress(run.Event{Kind: run.PartsChanged, Parts: slices.Clone(r.Parts())})
}

// save is update for what other processes, and a run that resumes this one, must see.
func (c *Children) save(ctx context.Context, r *run.Run, i int, change func(*run.Part)) {
	c.update(r, i, func(part *run.Part) {
		change(part)
		// The verdict is saved later, or else the run fails.
		if err := c.Records.Checkpoint(context.WithoutCancel(ctx), r); err != nil {
			c.Progress.Notef("%v", err)
		}
	})
}

// run carries out part i, and returns its run, or nil if that could not start.
// The part's record says how it ended; the error is only for a change that could not be measured.
func (c *Children) run(ctx context.Context, r *run.Run, i int, child Child) (*run.Run, error) {
	child.Name = c.part(r, i).Name
	child.Progress = c.Progress.ForPart(child.Name, func(step string) {
		if step == "agent" {
			step = "at work"
		}
		c.update(r, i, func(part *run.Part) { part.Note = step })
	})
	child.OnStart = func(started *run.Run) {
		c.save(ctx, r, i, func(part *run.Part) {
			part.ID, part.Status, part.Agent = started.ID, started.Status, started.Agent.Name
		})
	}
	ended, err := c.launch(ctx, child)
	if ended == nil {
		c.save(ctx, r, i, func(part *run.Part) {
			part.Status, part.Note = run.Skipped, ""
			if failure := problem.BesidesCancellation(err); failure != nil {
				part.Status, part.Note = run.Errored, failure.Error()
			}
		})
		return nil, nil
	}
	files, err := c.measure(ctx, child, ended)
	c.save(ctx, r, i, func(part *run.Part) { describePart(part, ended, files) })
	c.Progress(run.Event{Kind: run.PartEnded, Step: run.Step{
		Title:      child.Name,
		StartedAt:  ended.StartedAt,
		DurationMS: ended.DurationMS,
		OK:         new(ended.Status.IsGood()),
		Detail:     string(ended.Status),
	}})
	return ended, err
}

func (c *Children) launch(ctx context.Context, child Child) (*run.Run, error) {
	if child.Work.Attempts <= 1 { // else each attempt takes a slot
		if err := c.Agents.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer c.Agents.Release(1)
	}
	return c.Launch(ctx, child)
}

// measure returns the files of a child's own change, with their counts of lines.
func (c *Children) measure(ctx context.Context, child Child, ended *run.Run) ([]run.File, error) {
	if ended.Candidate.IsZero() || ended.Candidate == child.Start.ID {
		return nil, nil
	}
	ctx = context.WithoutCancel(ctx)
	var own run.Run
	candidate, err := c.Changes.Trees.Load(ctx, ended.Candidate)
	if err == nil {
		err = Changes{Trees: c.Changes.Trees, Baseline: child.Start}.Record(ctx, &own, candidate, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("measure the change of %s: %w", child.Name, err)
	}
	return run.JoinRenames(own.Files), nil
}

func describePart(part *run.Part, ended *run.Run, files []run.File) {
	part.Status = ended.Status
	part.Note = ended.Trouble()
	part.DurationMS = ended.DurationMS
	part.Agent = ended.Agent.Name
	part.Usage = usageOf(ended)
	part.Tokens = part.Usage.Tokens()
	part.Files = len(files)
	for _, file := range files {
		part.Lines += file.Added + file.Deleted
		if file.Binary {
			part.Binaries++
		}
	}
}

// usageOf returns what a part has used. One that has made attempts has the agent of only the best.
func usageOf(part *run.Run) (used run.Usage) {
	if part.Attempts == nil {
		return part.Agent.Usage
	}
	for _, attempt := range part.Attempts {
		used = used.Plus(attempt.Usage)
	}
	return used
}
