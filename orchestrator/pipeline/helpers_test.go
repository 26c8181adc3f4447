package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"aether/internal/pattern"
	"aether/internal/repo/tree"
	"aether/orchestrator/executor"
	"aether/orchestrator/executor/executortest"
	"aether/orchestrator/run"
	"aether/orchestrator/verify"
)

type files = executortest.Files

var equal = executortest.Equal

// baselineFiles is a project whose check passes while the file state says good.
var baselineFiles = files{"state": "good\n", "good": "good again\n", "bad": "bad\n"}

// fixture carries out runs on the fake executor. It is also their Records, and their verifiers' Repository.
type fixture struct {
	t        *testing.T
	fake     *executortest.Fake
	logs     *executortest.Logs
	runner   executor.Runner
	changes  Changes
	settings run.Settings
	// commands has, by the name of an agent, the command that stands in for it.
	commands map[string]string

	mutex       sync.Mutex
	runs        map[string]*run.Run
	checkpoints []run.Run
	notes       []string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	fake := executortest.NewFake()
	baseline := fake.Trees.Put(baselineFiles)
	runner, err := fake.Open(t.Context(), executor.Environment{Baseline: baseline.ID})
	if err != nil {
		t.Fatal(err)
	}
	return &fixture{
		t:       t,
		fake:    fake,
		logs:    &executortest.Logs{},
		runner:  runner,
		changes: Changes{Trees: fake.Trees, Baseline: baseline},
		settings: run.Settings{
			Scope:  pattern.Everything,
			Checks: []run.Check{executortest.Check("test", "cat state", "grep -q good state")},
		},
		runs: map[string]*run.Run{},
	}
}

// Gate protects aether.toml.
func (f *fixture) Gate(_ context.Context, _, to *tree.Tree) ([]run.Violation, error) {
	if to.File("aether.toml") == nil {
		return nil, nil
	}
	return []run.Violation{{Path: "aether.toml", Rule: run.RuleProtected, Reason: "is protected"}}, nil
}

func (f *fixture) SplitTests(context.Context, *tree.Tree, *tree.Tree, []run.Check) (verify.Split, error) {
	return verify.Split{}, nil
}

func (f *fixture) Checkpoint(_ context.Context, r *run.Run) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.checkpoints = append(f.checkpoints, *r)
	return nil
}

func (f *fixture) report(event run.Event) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if event.Kind == run.Noted {
		f.notes = append(f.notes, event.Text)
	}
}

func (f *fixture) newRun() *run.Run {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	r := &run.Run{ID: fmt.Sprint("r", len(f.runs)), Status: run.Running, Baseline: f.changes.Baseline.ID}
	f.runs[r.ID] = r
	return r
}

func (f *fixture) find(_ context.Context, id string) (*run.Run, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.runs[id] == nil {
		return nil, run.ErrRemoved
	}
	return f.runs[id], nil
}

// newPipeline returns one for a run, which has yet to get its Producer.
func (f *fixture) newPipeline(r *run.Run, settings run.Settings) *Pipeline {
	verifier := verify.New(verify.Config{
		Runner:     f.runner,
		Owner:      r.ID,
		Repository: f,
		Memory:     &executortest.Memory{},
		Baseline:   f.changes.Baseline,
		Settings:   settings,
		Logs:       f.logs,
		Progress:   f.report,
	})
	return &Pipeline{Verifier: verifier, Records: f, Changes: f.changes, Logs: f.logs, Progress: f.report}
}

func (f *fixture) newTurns(r *run.Run, agent Agent, start *tree.Tree) *Turns {
	turns := &Turns{
		Agent:    agent,
		Runner:   f.runner,
		Source:   executor.Source{Owner: r.ID, Tree: start.ID},
		Logs:     f.logs,
		Progress: f.report,
	}
	f.t.Cleanup(turns.Close)
	return turns
}

func (f *fixture) newWorker(r *run.Run, p *Pipeline, agent Agent, start *tree.Tree) *Worker {
	return &Worker{
		Turns:    f.newTurns(r, agent, start),
		Verifier: p.Verifier,
		Changes:  f.changes,
		Start:    start,
		Capture:  executor.Capture{Start: start.ID, View: start.ID},
	}
}

// working returns a run, and a pipeline in which an agent works on the baseline.
func (f *fixture) working(agent Agent) (*run.Run, *Pipeline) {
	r := f.newRun()
	p := f.newPipeline(r, f.settings)
	p.Producer = f.newWorker(r, p, agent, f.changes.Baseline)
	return r, p
}

func (f *fixture) newChildren(p *Pipeline) *Children {
	return &Children{
		Launch:   f.launch,
		Agents:   semaphore.NewWeighted(DefaultJobs),
		Verifier: p.Verifier,
		Changes:  f.changes,
		Records:  f,
		Progress: f.report,
	}
}

// launch carries out a child, whose script is its prompt, or else its agent's command.
func (f *fixture) launch(ctx context.Context, child Child) (*run.Run, error) {
	name := child.Settings.Agent.Name
	script := cmp.Or(child.Work.Prompt, f.commands[name])
	if script == "" {
		return nil, fmt.Errorf("there is no agent called %s", name)
	}
	r := f.newRun()
	r.Start = child.Start.ID
	r.Agent.Name = name
	child.OnStart(r)
	p := f.newPipeline(r, child.Settings)
	worker := f.newWorker(r, p, scripted(script), child.Start)
	worker.StartIsJudged = true
	p.Producer = worker
	return r, p.Run(ctx, r)
}

// finish runs a pipeline, which must give no error and this status.
func (f *fixture) finish(ctx context.Context, r *run.Run, p *Pipeline, want run.Status) {
	f.t.Helper()
	if err := p.Run(ctx, r); err != nil || r.Status != want {
		f.t.Fatalf("the run is %s (%s) with the error %v; want %s", r.Status, r.Trouble(), err, want)
	}
}

// wantChange checks that a run's candidate is stored, and is the baseline with some edits.
func (f *fixture) wantChange(r *run.Run, edits files) {
	f.t.Helper()
	equal(f.t, "the candidate", f.fake.Trees.Files(r.Candidate), baselineFiles.With(edits))
}

// stoppedAfter returns a context that is cancelled after a while, as by Ctrl-C.
func stoppedAfter(t *testing.T, delay time.Duration) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(delay, cancel)
	return ctx
}

// scriptedAgent runs one script in each turn: commands with "; " between them.
type scriptedAgent struct {
	scripts  []string
	feedback [][]run.Feedback // of each turn so far
}

func scripted(scripts ...string) *scriptedAgent { return &scriptedAgent{scripts: scripts} }

func (a *scriptedAgent) Turn(
	ctx context.Context, w executor.Workspace, step executor.Step, feedback []run.Feedback, log io.Writer,
) (executor.Result, error) {
	script := executortest.Script(strings.Split(a.scripts[len(a.feedback)], "; ")...)
	a.feedback = append(a.feedback, feedback)
	step.Before = script.Before
	step.Args = script.Args
	return w.Run(ctx, step, executor.IO{Stdout: log})
}

// statuses words each of a run's parts as "NAME STATUS", with its note if it has one.
func statuses(r *run.Run) (lines []string) {
	for _, part := range r.Parts() {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", part.Name, part.Status, part.Note), ": "))
	}
	return lines
}
