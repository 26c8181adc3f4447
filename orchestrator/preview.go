package orchestrator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"aether/images"
	"aether/internal/config"
	"aether/internal/files"
	"aether/internal/store"
)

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
		Hidden: a.baseline.Hidden, Scope: []string(settings.WriteScope()), Env: slices.Concat(settings.Env, settings.SecretEnv), Mounts: settings.Mounts,
		Backend: backend.engine.Name, Image: settings.Image, ImageDigest: settings.ImageDigest, Seccomp: settings.Seccomp.Name,
		Setup: config.QuoteAll(settings.Setup.Run), History: settings.History, Weakenings: settings.Weakenings(),
	}
	if settings.AcceptTests {
		preview.Weakenings = append(preview.Weakenings, "edits to the tests are accepted")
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
	preview.Checks = plannedChecks(settings.Checks)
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
	preview.Digest, err = digestOf(append(unlisted, preview))
	return preview, err
}

func plannedChecks(all []config.Check) (checks []store.PlannedCheck) {
	for _, check := range all {
		checks = append(checks, store.PlannedCheck{Name: check.Name, Command: check.Command()})
	}
	return checks
}

// cast returns a digest of all that decides what the task's further agents are, and where they send the repository. It is "" if there are none.
func (j *job) cast(task Task) (string, error) {
	if _, _, err := j.otherAgents(task); err != nil {
		return "", err
	}
	names := slices.Clone(task.Agents[min(1, len(task.Agents)):])
	if j.settings.Review != nil {
		names = append(names, *j.settings.Review)
	}
	for i := 0; task.isPlan() && i < len(j.settings.Plan.Tasks); i++ {
		if planned := j.settings.Plan.Tasks[i]; planned.Run == nil {
			names = append(names, planned.Agent)
		}
	}
	if len(names) == 0 {
		return "", nil
	}
	r, err := j.roster()
	covered := []any{r.skills}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		chosen, err := j.chooseAgent(j.settings.Agent.For(name))
		if err != nil {
			return "", err
		}
		covered = append(covered, chosen.Name, chosen.Model, chosen.Endpoint.URL.String(), chosen.User)
	}
	digest, digestErr := digestOf(covered)
	return digest, cmp.Or(err, digestErr)
}

func digestOf(covered []any) (string, error) {
	encoded, err := json.Marshal(covered)
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded)), err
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
