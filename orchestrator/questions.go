package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"aether/internal/agent"
	"aether/internal/config"
	"aether/internal/problem"
	"aether/internal/store"
)

// question is a task that asks an agent for an answer. Its worktree is read-only.
type question struct {
	kind store.Kind
	text string
	// take keeps an answer, or says what is wrong with it.
	take func(answer string) error
}

// ask gives the agent a second chance if its answer cannot be used.
func (a *assignment) ask(ctx context.Context) (store.Status, error) {
	a.run.Candidate, a.run.Files = a.baseline.ID, nil
	var reasons []agent.Quoted
	for {
		a.run.Agent.Rounds++
		if result, err := a.agentStep(ctx, reasons); err != nil || !result.succeeded() {
			return store.AgentFailed, err
		}
		fault := a.task.question.take(a.talk.answer)
		if fault == nil {
			return store.Unchanged, nil
		} else if reasons != nil {
			a.run.Agent.Stopped = "gave no usable answer: " + fault.Error()
			return store.AgentFailed, nil
		}
		reasons = []agent.Quoted{{Source: "what is wrong", Text: fault.Error() + "\n" + problem.HintOf(fault)}, {Source: "your answer", Text: a.talk.answer}}
	}
}

// Propose has an agent divide a goal into tasks. The plan is nil unless the run ends well.
func (o *Orchestrator) Propose(ctx context.Context, request Request, goal string) (plan *Plan, run *Run, err error) {
	q := &question{kind: store.KindPlanning}
	a, err := o.assign(ctx, request, Task{Prompt: goal, question: q})
	if err != nil {
		return nil, nil, err
	}
	defer a.close(ctx)
	q.text, q.take = agent.PlanQuestion(a.settings, goal), func(answer string) error {
		proposed, err := config.ReadPlan("the plan", strings.NewReader(agent.PlanIn(answer)))
		if err != nil {
			return err
		}
		var faults []error
		for _, task := range proposed.Tasks {
			if task.Run != nil || task.Agent != "" {
				faults = append(faults, fmt.Errorf("the task %s has run or agent, which only the user may write; give it a prompt", task.Name))
			}
		}
		settings := a.settings
		if err := errors.Join(append(faults, settings.Adopt(proposed))...); err != nil {
			return err
		}
		plan, proposed.Goal = proposed, a.task.Prompt
		return nil
	}
	run, err = a.perform(ctx)
	return plan, run, err
}

// maxReviewedDiff bounds the patch in a reviewer's prompt. A larger change is not reviewed in part.
const maxReviewedDiff = 400 << 10

// review has a second agent read the run's change. Whatever keeps it from that leaves the review inconclusive.
func (j *job) review(ctx context.Context) {
	review := &store.Review{Opinion: store.Inconclusive}
	end := j.observer.Step("review")
	run, err := j.askReviewer(ctx, review)
	if run != nil {
		review.Run, review.Agent, review.Model = run.ID, run.Agent.Name, run.Agent.Model
	}
	if err != nil {
		review.Findings = err.Error()
	} else if review.Opinion == store.Inconclusive {
		review.Findings = "the reviewer " + cmp.Or(run.Agent.Stopped, "ended "+string(run.Status))
	}
	j.run.Review = review
	end(!review.Objects(), string(review.Opinion))
}

func (j *job) askReviewer(ctx context.Context, review *store.Review) (*Run, error) {
	var paths []string
	for _, file := range j.run.Files {
		if j.settings.Read != nil && !j.settings.Read.Match(file.Path) && file.Change != "added" {
			paths = append(paths, file.Path)
		}
	}
	if paths != nil {
		return nil, fmt.Errorf("the change edits %s, which --read keeps from the model", paths[0])
	}
	diff, err := j.ShortDiff(ctx, j.run, maxReviewedDiff)
	if err != nil {
		return nil, err
	}
	candidate, err := j.workspace.Store.Load(ctx, j.run.Candidate)
	if err != nil {
		return nil, err
	}
	asked := cmp.Or(j.prompt, j.run.Subject)
	for id := j.run.Parent; id != ""; { // the change holds the work of the runs that this one follows up
		earlier, err := j.db.Get(ctx, id)
		if err != nil || earlier.Baseline != j.run.Baseline {
			break
		} else if id = earlier.Parent; !strings.HasPrefix(asked, earlier.Subject) {
			asked = earlier.Subject + "\n\nAnd then: " + asked
		}
	}
	if j.settings.Plan != nil {
		asked = string(j.settings.Plan.TOML())
	}
	settings := j.settings
	settings.Agent = settings.Agent.For(*settings.Review)
	part, err := j.fork(ctx, settings, partObserver{j.observer, "review", func(string) {}}, lineage{name: "review"})
	if err != nil {
		return nil, err
	}
	defer part.close(ctx)
	take := func(answer string) error {
		findings, approves, err := agent.ReviewIn(answer)
		if err == nil {
			review.Findings, review.Opinion = findings, map[bool]store.Opinion{true: store.Approved, false: store.Objected}[approves]
		}
		return err
	}
	a, err := part.take(ctx, Task{Prompt: "run " + j.run.ID, question: &question{store.KindReview, agent.ReviewQuestion(asked, diff), take}}, candidate)
	if err != nil {
		return nil, err
	}
	return a.perform(ctx)
}
