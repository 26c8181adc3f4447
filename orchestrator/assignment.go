package orchestrator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"aether/images"
	"aether/internal/config"
	"aether/internal/files"
	"aether/internal/pattern"
	"aether/internal/problem"
	"aether/internal/snapshot"
	"aether/internal/store"
	"aether/internal/tree"
)

// assignment is a task with all that its agent will be given.
type assignment struct {
	*job
	task    Task
	talk    *conversation // nil for a command
	start   *tree.Tree    // the baseline, or the candidate of the run that this one follows up
	view    *tree.Tree    // the part of start that the agent sees
	stage   *stage        // the agent's, from its first round
	timeout time.Duration
	repairs int
}

// assign starts a job for a task. The caller must close it.
func (o *Orchestrator) assign(ctx context.Context, request Request, task Task) (_ *assignment, err error) {
	j, _, err := o.start(ctx, request, cmp.Or(task.Continue, task.Resume))
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			j.close(ctx)
		}
	}()
	if task.isPlan() {
		err = j.takePlan(task)
	} else {
		j.settings.Plan = nil
	}
	if err != nil {
		return nil, err
	} else if task.Resume == nil {
		j.settings.SetupCandidate = request.Flags.Setup // what the user agreed to for one change does not cover the next
	}
	start, err := j.startingTree(ctx, task.Continue)
	if err != nil {
		return nil, err
	} else if _, _, err := j.otherAgents(task); err != nil { // before any work is done
		return nil, err
	}
	return j.take(ctx, task, start)
}

// otherAgents describes the agents that compete with the run's own, and its reviewer.
func (j *job) otherAgents(task Task) (rivals []string, reviewer string, err error) {
	describe := func(name string) string {
		chosen, chooseErr := j.chooseAgent(j.settings.Agent.For(name))
		if err = cmp.Or(err, chooseErr); err != nil {
			return ""
		}
		return strings.TrimSpace(chosen.Name+" "+chosen.Model) + " at " + chosen.Endpoint.URL.String()
	}
	// --model and --base-url are for the default agent, also where a task or --reviewer calls it by its name.
	if choice := &j.settings.Agent; choice.Name == "" && choice.Model+choice.BaseURL != "" {
		choice.Name, _, _ = strings.Cut(describe(""), " ")
	}
	for i := 1; i < len(task.Agents); i++ {
		rivals = append(rivals, describe(task.Agents[i]))
	}
	if j.settings.Review != nil {
		reviewer = describe(*j.settings.Review)
	}
	return rivals, reviewer, err
}

// take makes an assignment of a task that goes on top of start.
func (j *job) take(ctx context.Context, task Task, start *tree.Tree) (a *assignment, err error) {
	a = &assignment{job: j, task: task, start: start, timeout: j.settings.Timeout}
	var concealed pattern.Set
	if task.Command == nil && !task.isPlan() {
		if a.talk, err = newConversation(a); err != nil {
			return nil, err
		}
		concealed, a.repairs = a.talk.agent.Conceal, 1
	}
	if repairs := j.settings.Agent.Repair; repairs != nil {
		a.repairs = *repairs
	}
	if task.Interactive != nil { // the user is there to ask for more, and to say when it is enough
		if a.repairs = 0; j.flags.Timeout == "" {
			a.timeout = 0
		}
	}
	if a.view = a.start; concealed == nil && j.settings.Read == nil {
		return a, nil
	}
	a.view = tree.New(slices.DeleteFunc(slices.Clone(a.start.Files), func(file tree.File) bool {
		return concealed.Match(file.Path) || j.settings.Read != nil && !j.settings.Read.Match(file.Path)
	}))
	if len(a.view.Files) == 0 && j.settings.Read != nil {
		return nil, problem.New(problem.Usage, "--read matches no file").Hint("a pattern starts at the current folder; give one to a flag")
	}
	return a, j.workspace.Store.Save(ctx, a.view, a.start)
}

// startingTree returns what the agent's work goes on top of. After an apply, the earlier change is in the working tree.
func (j *job) startingTree(ctx context.Context, earlier *Run) (*tree.Tree, error) {
	switch {
	case earlier == nil:
		return j.baseline.Tree, nil
	case earlier.Status == store.Running:
		return nil, problem.New(problem.Usage, "run %s is still running", earlier.ID).Hint("wait for it, or stop it with `aether stop %s`", earlier.ID)
	case earlier.Status == store.Applied:
		j.order, j.settings.HistoryTip = nil, ""
		if err := j.takeBaseline(ctx, ""); err != nil {
			return nil, err
		}
		return j.baseline.Tree, nil
	}
	if err := HasChange(earlier); err != nil {
		return nil, err
	}
	return j.workspace.Store.Load(ctx, earlier.Candidate)
}

// describe puts into a new run what recovery needs to extract the agent's work.
func (a *assignment) describe(ctx context.Context, run *Run) error {
	if a.view.ID != a.baseline.ID {
		run.View = a.view.ID
	}
	if earlier := cmp.Or(a.task.Continue, a.task.Resume); earlier != nil {
		run.Parent = earlier.ID
	}
	if a.start.ID == a.baseline.ID {
		return nil
	}
	run.Start = a.start.ID
	return describeChange(ctx, a.workspace.Store, run, a.baseline.Tree, snapshot.Extraction{Candidate: a.start, Order: a.order})
}

// Preview is what a run would give its agent, and so what a model could see.
type Preview = store.Preview

// Preview returns what Run would do with a task. It starts no sandbox, and reads no key.
func (o *Orchestrator) Preview(ctx context.Context, request Request, task Task) (*Preview, error) {
	a, err := o.assign(ctx, request, task)
	if err != nil {
		return nil, err
	}
	defer a.close(ctx)
	return a.preview(ctx)
}

func (a *assignment) preview(ctx context.Context) (*Preview, error) {
	backend, err := a.connection()
	if err != nil {
		return nil, err
	}
	if err := a.equip(ctx); err != nil {
		return nil, err
	}
	settings := a.settings
	preview := &Preview{
		Hidden: a.baseline.Hidden, Scope: []string(settings.Scope), Env: slices.Concat(settings.Env, settings.SecretEnv), Mounts: settings.Mounts,
		Backend: backend.engine.Name, Image: settings.Image, ImageDigest: settings.ImageDigest, Seccomp: settings.Seccomp.Name,
		Setup: config.QuoteAll(settings.Setup.Run), History: settings.History,
	}
	for _, file := range a.start.Files {
		if a.view.File(file.Path) != nil {
			preview.Files = append(preview.Files, storable(file.Path))
		} else {
			preview.Unread = append(preview.Unread, storable(file.Path))
		}
	}
	installed, err := a.projectOf(ctx, a.baseline.Tree).Dependencies("", nil)
	if err != nil {
		return nil, err
	}
	preview.Toolchains = slices.DeleteFunc(slices.Clone(a.tools.Tools.Shown), func(path string) bool { return images.IsSystem(path) || files.Within(path, "/etc") })
	for _, supply := range installed.Supplies {
		if !supply.Partial || len(supply.Only) > 0 {
			preview.Dependencies = append(preview.Dependencies, supply.Source+map[bool]string{true: " (this project's share)"}[supply.Partial])
		}
	}
	preview.Checks = plannedChecks(settings)
	if preview.Rivals, preview.Reviewer, err = a.otherAgents(a.task); err == nil && a.task.isPlan() {
		preview.Tasks, err = a.previewTasks()
	}
	if err != nil {
		return nil, err
	}
	// The digest also covers what the lists cannot show: every file's bytes, the task, and each setting in full.
	unlisted := []any{a.start.ID, a.view.ID, a.place, settings, a.task.Command, a.task.Prompt, a.task.Interactive != nil, max(a.task.Attempts, 1)}
	if a.task.Continue != nil {
		unlisted = append(unlisted, a.task.Continue.ID)
	}
	if talk := a.talk; talk != nil {
		preview.Agent, preview.Model, preview.Endpoint, preview.Skills = talk.agent.Name, talk.agent.Model, talk.agent.Endpoint.URL.String(), talk.skillNames()
		preview.Mounts = slices.Concat(preview.Mounts, talk.agent.Mounts())
		unlisted = append(unlisted, talk.agent.User, talk.skills)
	} else {
		preview.Agent = config.Quote(a.task.Command)
	}
	encoded, err := json.Marshal(append(unlisted, preview))
	preview.Digest = fmt.Sprintf("%.16x", sha256.Sum256(encoded))
	return preview, err
}

func plannedChecks(settings config.Settings) (checks []store.PlannedCheck) {
	for _, check := range settings.Checks {
		checks = append(checks, store.PlannedCheck{Name: check.Name, Command: check.Command()})
	}
	return checks
}
