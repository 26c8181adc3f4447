package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"aether/internal/config"
	"aether/internal/files"
	"aether/internal/problem"
	"aether/internal/ui"
	"aether/orchestrator"
)

func planCommand(s *session) *cli.Command {
	return &cli.Command{
		Name:        "plan",
		Usage:       "have an agent divide a goal into tasks",
		UsageText:   "aether plan [flags] \"GOAL\" [-o plan.toml]",
		Description: "The agent can read the repository, and write nothing. Edit the plan as you like, then: aether run --plan plan.toml",
		Flags: slices.Concat(slices.DeleteFunc(sandboxFlags(), isSetupFlag), boundFlags(), modelFlags(), []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the plan to the new file `FILE`"},
			timeoutFlag(), jsonFlag(),
		}),
		Action: s.action(math.MaxInt, func(c *cli.Context) error {
			goal, err := readPrompt(c)
			file := c.String("output")
			switch _, statErr := os.Lstat(file); {
			case err != nil:
				return err
			case goal == "":
				return problem.New(problem.Usage, "plan needs a goal").Hint(`for example: aether plan "add rate limits to the API" -o plan.toml`)
			case len(c.StringSlice("agent")) > 1:
				return usage(c.Command, "one agent makes a plan")
			case statErr == nil:
				return problem.New(problem.Usage, "%s exists already", file).Hint("remove it, or name another file")
			}
			if _, err := os.Stat(filepath.Dir(file)); err != nil {
				return usage(c.Command, "--output: %v", err)
			}
			plan, run, err := s.Propose(c.Context, s.request(c), goal)
			if plan == nil {
				return s.conclude(c, run, err)
			}
			return cmp.Or(err, s.writePlan(plan, file))
		}),
	}
}

// A planner gets no packages.
func isSetupFlag(flag cli.Flag) bool { return flag.Names()[0] == "setup" }

func (s *session) writePlan(plan *orchestrator.Plan, file string) error {
	if file == "" && s.json {
		return s.printJSON(plan)
	} else if file == "" {
		_, err := fmt.Print(ui.Safe(string(plan.TOML())))
		return err
	}
	if err := files.WriteNew(file, plan.TOML()); err != nil {
		return errors.Join(err, s.writePlan(plan, "")) // it has been paid for
	}
	return s.say(plan, "wrote the plan; read it, then: %s", ui.Line(config.Quote([]string{"aether", "run", "--plan", file})))
}

// planTask completes a task that is a plan, new or resumed.
func (s *session) planTask(c *cli.Context, task orchestrator.Task) (_ orchestrator.Task, err error) {
	task.Approve = func(preview *orchestrator.Preview) bool {
		if ui.Plan(os.Stderr, ui.StyleFor(os.Stderr), preview) != nil {
			return false
		}
		return c.Bool("yes") || task.Expect != "" || canAsk() && confirm(c.Context, "Start this plan?")
	}
	others := []string{"continue", "interactive", "prompt-file"}
	switch i := slices.IndexFunc(others, c.IsSet); {
	case c.IsSet("plan") && c.IsSet("resume") || c.Args().Present() || s.hasDashes:
		return task, usage(c.Command, "give only one of a prompt, a command, --plan and --resume")
	case i >= 0:
		return task, usage(c.Command, "--%s does not go with a plan", others[i])
	case c.IsSet("resume"):
		task.Resume, err = s.find(c, c.String("resume"), true)
		return task, err
	}
	file, err := os.Open(c.String("plan"))
	if err != nil {
		return task, problem.New(problem.Usage, "--plan: %w", err).Hint("`aether plan \"GOAL\" -o FILE` writes one")
	}
	defer file.Close()
	task.Plan, err = config.ReadPlan(c.String("plan"), file)
	return task, err
}

// readAttempts reads the flags for work that goes on side by side.
func readAttempts(c *cli.Context, task *orchestrator.Task) (err error) {
	task.Agents, task.First = c.StringSlice("agent"), c.Bool("first")
	task.Attempts = len(task.Agents)
	for name, count := range map[string]*int{"attempts": &task.Attempts, "jobs": &task.Jobs} {
		if c.IsSet(name) {
			if *count, err = config.ParseJobs(c.String(name)); err != nil {
				return usage(c.Command, "--%s: %v", name, err)
			}
		}
	}
	if len(task.Agents) > 1 && (c.IsSet("model") || c.IsSet("base-url")) {
		return problem.New(problem.Usage, "--model and --base-url are for one agent").Hint("set model and base_url under each [agents.NAME] in config.toml")
	}
	return nil
}
