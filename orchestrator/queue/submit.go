package queue

import (
	"context"
	"slices"
	"strings"
	"time"

	"aether/internal/config"
	"aether/internal/problem"
	"aether/internal/secrets"
	"aether/orchestrator/run"
)

// MaxPending is how many runs may wait for one queue's repositories.
const MaxPending = 1000

// Submit stores a run for later, if it could start now. A plan waits for approval first.
// A submission that repeats one with the same key gets that one's run, whatever has happened since.
func (q *Queue) Submit(ctx context.Context, submission run.Submission) (*run.Run, error) {
	if earlier, err := q.Repeated(ctx, submission); earlier != nil || err != nil {
		return earlier, err
	}
	submission, err := q.normalize(submission)
	if err != nil {
		return nil, err
	}
	request, err := q.requestFor(submission)
	if err != nil {
		return nil, err
	}
	if err := q.checkRoom(ctx); err != nil {
		return nil, err
	}
	preview, err := q.preview(ctx, request)
	if err != nil {
		return nil, err
	}
	r := pendingRun(request, preview)
	if submission.Sequel != nil {
		if err := q.describeSequel(ctx, r, *submission.Sequel); err != nil {
			return nil, err
		}
	}
	r.Subject = run.ShortenSubject(secrets.NewRedactor(q.config.Secrets).Redact(r.Subject))
	defer q.nudge()
	return q.config.Store.Queue.Enqueue(ctx, r, submission, q.config.Owner)
}

// Repeated returns the run of an earlier submission with the same key, or nil.
func (q *Queue) Repeated(ctx context.Context, submission run.Submission) (*run.Run, error) {
	submission, err := q.normalize(submission)
	if err != nil {
		return nil, err
	}
	return q.config.Store.Queue.Repeated(ctx, submission.Repository, submission)
}

// normalize returns a submission as it is stored until it starts: with its repository's root, and without secrets.
func (q *Queue) normalize(submission run.Submission) (_ run.Submission, err error) {
	mask := func(text string) string {
		for _, secret := range q.config.Secrets {
			text = strings.ReplaceAll(text, secret, secrets.Mask)
		}
		return text
	}
	submission.Prompt = mask(submission.Prompt)
	if submission.Sequel != nil {
		sequel := *submission.Sequel
		sequel.Comments = slices.Clone(sequel.Comments)
		for i, comment := range sequel.Comments {
			sequel.Comments[i].Text = mask(comment.Text)
			sequel.Comments[i].Quote = ""
		}
		submission.Sequel = &sequel
	}
	submission.Repository, err = q.config.Repositories.Find(submission.Repository)
	return submission, err
}

// pendingRun returns the record under which a request waits.
func pendingRun(request run.Request, preview *run.Preview) *run.Run {
	r := &run.Run{
		Status:     run.Queued,
		Repository: request.Dir,
		Kind:       run.KindPrompt,
		Subject:    request.Work.Prompt,
		StartedAt:  time.Now().UTC(),
		Agent:      run.Agent{Name: preview.Agent},
	}
	plan := request.Work.Plan
	if plan != nil {
		r.Kind = run.KindPlan
		r.Subject = plan.Subject()
	}
	if plan != nil || preview.NeedsApproval {
		r.Status = run.Proposed
		r.Preview = preview
	}
	return r
}

// describeSequel says in a pending run what it goes on from.
func (q *Queue) describeSequel(ctx context.Context, r *run.Run, sequel run.Sequel) error {
	earlier, err := q.config.Store.Runs.Get(ctx, sequel.Run)
	if err != nil {
		return err
	}
	r.Parent = earlier.ID
	r.Comments = sequel.Comments
	r.Rebased = sequel.Action == run.Rebase
	if sequel.Action != run.Continue {
		r.Kind, r.Subject = earlier.Kind, earlier.Subject
	}
	return nil
}

func (q *Queue) checkRoom(ctx context.Context) error {
	tallies, err := q.config.Store.Runs.Tallies(ctx, q.config.Repositories)
	if err != nil {
		return err
	}
	if tallies[run.Queued]+tallies[run.Proposed] >= MaxPending {
		return problem.New(problem.Refused, "%d runs are waiting already", MaxPending).Hint("try again later")
	}
	return nil
}

// Approve queues a proposed plan. If that would no longer do what its preview shows, it gets a new preview
// and stays proposed, and the error is run.ErrStale.
func (q *Queue) Approve(ctx context.Context, r *run.Run) (*run.Run, error) {
	if r.Status != run.Proposed {
		return r, problem.New(problem.Refused, "it is %s, and not waiting for approval", r.Status)
	}
	request, err := q.storedRequest(ctx, r.ID)
	if err != nil {
		return r, err
	}
	preview, err := q.preview(ctx, request)
	if err != nil {
		return r, err
	}
	if preview.Fingerprint != r.Preview.Fingerprint {
		r.Preview = preview
		if err := q.config.Store.Queue.Advance(ctx, r, run.Proposed); err != nil {
			return r, err
		}
		return r, run.ErrStale
	}
	r.Status = run.Queued
	r.Error = ""
	defer q.nudge()
	return r, q.config.Store.Queue.Advance(ctx, r, run.Proposed)
}

// preview leaves out the long lists, which its fingerprint covers all the same.
func (q *Queue) preview(ctx context.Context, request run.Request) (*run.Preview, error) {
	preview, err := q.config.Worker.Preview(ctx, request)
	if err != nil {
		return nil, err
	}
	preview.Files, preview.Unread = nil, nil
	return preview, nil
}

// storedRequest returns what a pending run is to do.
func (q *Queue) storedRequest(ctx context.Context, id string) (run.Request, error) {
	submission, err := q.config.Store.Queue.Submission(ctx, id)
	if err != nil {
		return run.Request{}, err
	}
	return q.requestFor(submission)
}

// requestFor puts a submission on top of the user's own request.
func (q *Queue) requestFor(submission run.Submission) (_ run.Request, err error) {
	request := q.config.Request
	if request.Dir, err = q.config.Repositories.Find(submission.Repository); err != nil {
		return request, err
	}
	request.ForClient = true
	if submission.Sequel != nil {
		return requestForSequel(request, *submission.Sequel, config.Prose(submission.Prompt))
	}
	request.Narrowing = submission.Narrowing
	request.Flags = request.Flags.With("check", submission.Checks...)
	if submission.Agent != "" {
		request.Flags = request.Flags.With("agent", submission.Agent)
	}
	if submission.Review {
		request.Flags = request.Flags.With("review", run.SwitchOn)
	}
	request.Work = run.Work{Prompt: config.Prose(submission.Prompt), Attempts: submission.Attempts}
	hasPrompt, hasPlan := request.Work.Prompt != "", submission.Plan != ""
	if hasPrompt == hasPlan || strings.ContainsRune(submission.Prompt, 0) {
		return request, problem.New(problem.Usage, "give either a prompt or a plan, as text").Field("prompt")
	}
	if hasPlan {
		if request.Work.Plan, err = config.ReadPlan("the plan", strings.NewReader(submission.Plan)); err != nil {
			return request, problem.New(problem.Usage, "%w", err).Field("plan")
		}
	}
	if err := request.Work.Check(); err != nil { // nothing else of it is the client's to get wrong
		return request, problem.New(problem.Usage, "%w", err).Field("attempts")
	}
	return request, nil
}

func requestForSequel(request run.Request, sequel run.Sequel, prompt string) (run.Request, error) {
	if prompt == "" && len(sequel.Comments) > 0 {
		prompt = run.SubjectOfComments(sequel.Comments)
	}
	if sequel.Action == run.Continue && prompt == "" || strings.ContainsRune(prompt, 0) {
		return request, problem.New(problem.Usage, "give a prompt or some comments, as text").Field("prompt")
	}
	return request.For(sequel, prompt), run.CheckComments(sequel.Comments)
}
