package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"aether/internal/config"
	"aether/internal/phrase"
	"aether/internal/problem"
	"aether/internal/secrets"
	"aether/internal/store"
)

// Submission is work that somebody asks of a Queue.
type Submission = store.Submission

// MaxPending is how many runs may wait in a Queue.
const MaxPending = 1000

// Queue takes work for some repositories, keeps it in the store, and runs a few pieces at a time under its owner's flags.
type Queue struct {
	o            *Orchestrator
	Repositories []string // their roots
	Jobs         int
	owners       Request
	wake         chan struct{}
}

// OpenQueue returns a queue for the repositories around dirs. Nothing runs until Work is called.
func (o *Orchestrator) OpenQueue(ctx context.Context, dirs []string, owners Request, jobs int) (*Queue, error) {
	owners.AskTrust = nil // nobody is there to ask
	q := &Queue{o: o, Jobs: jobs, owners: owners, wake: make(chan struct{}, 1)}
	for _, dir := range dirs {
		place, err := o.locateProject(dir)
		if err != nil {
			return nil, err
		}
		if err := owners.Flags.Check(place); err != nil {
			return nil, err
		} else if place.Folder != "" {
			return nil, problem.New(problem.Usage, "%s is only a part of the repository %s", dir, place.Root).Hint("name the repository, and narrow it with --scope")
		} else if !slices.Contains(q.Repositories, place.Root) {
			q.Repositories = append(q.Repositories, place.Root)
		}
	}
	_, err := o.store(ctx)
	return q, err
}

// ErrNotServed says that there is no such repository or run, as far as a queue's clients may know.
var ErrNotServed = problem.New(problem.Usage, "is not served here")

// Get returns the run with this id, if it belongs to one of the queue's repositories.
func (q *Queue) Get(ctx context.Context, id string) (*Run, error) {
	runs, err := q.o.query(ctx, "", store.Query{Repositories: q.Repositories, IDPrefix: cmp.Or(id, "?"), Limit: 1})
	if err != nil {
		return nil, err
	} else if runs == nil || runs[0].ID != id {
		return nil, fmt.Errorf("a run %.20q %w", id, ErrNotServed)
	}
	return runs[0], nil
}

// Entries lists the runs that a query picks in one of the queue's repositories, or in all if that is "".
func (q *Queue) Entries(ctx context.Context, repository string, query store.Query) ([]store.Entry, error) {
	if query.Repositories = q.Repositories; repository != "" {
		root, err := q.served(repository)
		if query.Repositories = []string{root}; err != nil {
			return nil, err
		}
	}
	return q.o.Entries(ctx, "", query)
}

// Tallies counts the runs of the queue's repositories by their status.
func (q *Queue) Tallies(ctx context.Context) (map[store.Status]int, error) {
	return q.o.db.Tallies(ctx, q.Repositories)
}

func (q *Queue) served(repository string) (string, error) {
	if repository == "" && len(q.Repositories) == 1 {
		return q.Repositories[0], nil
	} else if root := strings.TrimSuffix(repository, "/"); slices.Contains(q.Repositories, root) {
		return root, nil
	}
	return "", problem.New(problem.Usage, "the repository %.200q %w", repository, ErrNotServed).Hint("name one of %s", strings.Join(q.Repositories, ", "))
}

// Interpret turns a submission into the request and the task that it stands for, under its owner's request.
func Interpret(s Submission, owners Request) (request Request, task Task, err error) {
	request, task = owners, Task{Prompt: strings.TrimSpace(strings.ReplaceAll(s.Prompt, "\r\n", "\n")), Attempts: s.Attempts}
	request.Narrowing, request.Flags.Agent, request.Flags.Review = s.Narrowing, s.Agent, s.Review
	if len(s.Checks) > 0 {
		request.Flags.Checks = s.Checks
	}
	switch {
	case (task.Prompt == "") == (s.Plan == "") || strings.ContainsRune(s.Prompt, 0):
		err = problem.New(problem.Usage, "give either a prompt or a plan, as text")
	case s.Attempts < 0 || s.Attempts > config.MaxJobs || s.Attempts > 1 && s.Plan != "":
		err = problem.New(problem.Usage, "a prompt can have 1 to %d attempts, and a plan has them by the task", config.MaxJobs)
	case s.Plan != "":
		task.Plan, err = config.ReadPlan("the plan", strings.NewReader(s.Plan))
	}
	return request, task, err
}

func (q *Queue) interpret(s Submission) (Request, Task, error) {
	root, err := q.served(s.Repository)
	if err != nil {
		return Request{}, Task{}, err
	}
	return Interpret(s, q.requestIn(root))
}

func (q *Queue) requestIn(root string) Request {
	request := q.owners
	request.Dir = root
	return request
}

// Submit stores a run for later, if it could start now. A plan waits for approval first.
func (q *Queue) Submit(ctx context.Context, s Submission) (*Run, error) {
	for _, secret := range knownSecrets(q.owners.Flags.SecretEnv) { // the prompt is stored until it starts
		s.Prompt = strings.ReplaceAll(s.Prompt, secret, secrets.Mask)
	}
	request, task, err := q.interpret(s)
	if err != nil {
		return nil, err
	}
	if tallies, err := q.Tallies(ctx); err != nil {
		return nil, err
	} else if tallies[store.Queued]+tallies[store.Proposed] >= MaxPending {
		return nil, problem.New(problem.Refused, "%d runs are waiting already", MaxPending).Hint("try again later")
	}
	preview, err := q.preview(ctx, request, task)
	if err != nil {
		return nil, err
	}
	run := &Run{Status: store.Queued, Repository: request.Dir, Kind: store.KindPrompt, Subject: task.Prompt, StartedAt: time.Now().UTC()}
	if run.Agent.Name = preview.Agent; task.Plan != nil {
		run.Status, run.Kind, run.Subject, run.Preview = store.Proposed, store.KindPlan, subjectOf(task.Plan), preview
	}
	run.Subject, s.Repository = storableSubject(run.Subject, knownSecrets(q.owners.Flags.SecretEnv)), request.Dir
	defer q.nudge()
	return q.o.db.Enqueue(ctx, run, s)
}

func subjectOf(plan *Plan) string { return cmp.Or(plan.Goal, phrase.Count(len(plan.Tasks), "task")) }

// preview leaves out the long lists, which its digest covers all the same.
func (q *Queue) preview(ctx context.Context, request Request, task Task) (*Preview, error) {
	preview, err := q.o.Preview(ctx, request, task)
	if err == nil {
		preview.Files, preview.Unread = nil, nil
	}
	return preview, err
}

// Decide is the Orchestrator's, and can also approve a plan.
func (q *Queue) Decide(ctx context.Context, run *Run, d Decision) (*Run, error) {
	if d.Action != store.Approve {
		return q.o.Decide(ctx, run, d)
	}
	defer q.nudge()
	return q.o.decide(ctx, run, d, func(ctx context.Context, run *Run) (*Run, error) {
		if run.Status != store.Proposed {
			return run, problem.New(problem.Refused, "it is %s, and not waiting for approval", run.Status)
		}
		request, task, err := q.recall(ctx, run.ID)
		if err != nil {
			return run, err
		}
		preview, err := q.preview(ctx, request, task)
		if err != nil {
			return run, err
		} else if preview.Digest != run.Preview.Digest {
			run.Preview = preview
			return run, cmp.Or(q.o.db.Advance(ctx, run, store.Proposed), error(ErrStale))
		}
		run.Status, run.Error = store.Queued, ""
		return run, q.o.db.Advance(ctx, run, store.Proposed)
	})
}

func (q *Queue) recall(ctx context.Context, id string) (Request, Task, error) {
	submission, err := q.o.db.Submission(ctx, id)
	if err != nil {
		return Request{}, Task{}, err
	}
	return q.interpret(submission)
}

// Choices is what a submission for a repository can pick from.
type Choices struct {
	Agents store.List[string]             `json:"agents"` // those that are installed, the usual one first
	Checks store.List[store.PlannedCheck] `json:"checks"`
	Scope  store.List[string]             `json:"scope"`
}

// Choices reads the settings of one of the queue's repositories.
func (q *Queue) Choices(ctx context.Context, repository string) (choices Choices, err error) {
	root, err := q.served(repository)
	if err != nil {
		return choices, err
	}
	j, _, err := q.o.start(ctx, q.requestIn(root), nil)
	if err != nil {
		return choices, err
	}
	defer j.close(ctx)
	if usual, err := j.chooseAgent(j.settings.Agent); err == nil {
		choices.Agents = append(choices.Agents, usual.Name)
	}
	names, adapters, err := q.o.keyNames()
	for _, name := range names {
		if adapter, isAgent := adapters[name]; isAgent && !slices.Contains(choices.Agents, name) {
			if _, err := adapter.Locate(root); err == nil {
				choices.Agents = append(choices.Agents, name)
			}
		}
	}
	choices.Checks, choices.Scope = plannedChecks(j.settings.Choosable()), []string(j.settings.Scope)
	return choices, err
}
