package config

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"aether/internal/lazy"

	"github.com/pelletier/go-toml/v2"

	"aether/internal/pattern"
	"aether/internal/problem"
)

// The limits of a plan.
const (
	MaxTasks = 100
	MaxJobs  = 16 // tasks or attempts at once, and attempts at one task
)

// Plan is several tasks that land as one change.
type Plan struct {
	Goal  string `json:"goal,omitempty"`
	Tasks []Task `json:"tasks"` // as they are written
}

// Task is one part of a plan. What it leaves unset, the run decides.
type Task struct {
	Name     string      `json:"name" toml:"-"`
	Prompt   string      `json:"prompt,omitempty" toml:"prompt,multiline,omitempty"`
	Run      []string    `json:"run,omitempty" toml:"run,omitempty"`
	Scope    pattern.Set `json:"scope,omitempty" toml:"scope,omitempty"`
	Checks   []string    `json:"checks,omitempty" toml:"checks,omitempty"`
	Needs    []string    `json:"needs,omitempty" toml:"needs,omitempty"`
	Agent    string      `json:"agent,omitempty" toml:"agent,omitempty"`
	Attempts int         `json:"attempts,omitempty" toml:"attempts,omitempty"`
}

var taskName = lazy.Regexp(`^[A-Za-z0-9][\w-]{0,39}$`)

// ParseJobs reads a number of jobs or of attempts.
func ParseJobs(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 || count > MaxJobs {
		return 0, fmt.Errorf("%q is not a number from 1 to %d", text, MaxJobs)
	}
	return count, nil
}

// ReadPlan reads a plan, and refuses one that could not be carried out under any settings.
func ReadPlan(name string, content io.Reader) (*Plan, error) {
	plan := &Plan{}
	if err := read(name, content, keys{"goal": one(&plan.Goal, parseProse), "tasks": plan.readTasks}); err != nil {
		return nil, err
	} else if len(plan.Tasks) == 0 {
		return nil, problem.New(problem.Usage, "%s has no task", name).Hint(`add [tasks.NAME], and under it prompt = "…" or run = "COMMAND"`)
	} else if cycle := plan.cycle(); cycle != nil {
		return nil, problem.New(problem.Usage, "%s has a cycle: %s", name, strings.Join(cycle, " needs ")).Hint("take out one of those needs")
	}
	return plan, nil
}

// Prose evens out how a prompt was typed or saved.
func Prose(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

func parseProse(text string) (string, error) { return parseWord(Prose(text)) }

func (p *Plan) readTasks(table value) error {
	const form = `write [tasks.NAME], and under it prompt = "…" or run = "COMMAND"`
	entries, err := table.entries()
	if err != nil {
		return table.errorf("must be a table").Hint(form)
	} else if len(entries) > MaxTasks {
		return table.errorf("there are more than %d", MaxTasks)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.name())
	}
	parseNeed := func(name string) (string, error) {
		if !slices.Contains(names, name) {
			return "", fmt.Errorf("there is no task called %.60q; the nearest is %q", name, Nearest(name, names))
		}
		return name, nil
	}
	for _, entry := range entries {
		if _, ok := entry.raw.(map[string]any); !ok {
			return entry.errorf("must be a table").Hint(form)
		} else if !taskName().MatchString(entry.name()) {
			return entry.errorf("a task's name is up to 40 ASCII letters, digits, _ and -")
		}
		task := Task{Name: entry.name()}
		err := keys{
			"prompt": one(&task.Prompt, parseProse), "run": command(&task.Run, nil), "scope": list(&task.Scope, fromRoot), "checks": list(&task.Checks, asIs),
			"needs": list(&task.Needs, parseNeed), "agent": one(&task.Agent, asIs), "attempts": one(&task.Attempts, ParseJobs),
		}.read(entry)
		switch {
		case err != nil:
			return err
		case (task.Prompt == "") == (task.Run == nil):
			return entry.errorf("must have either prompt or run")
		case task.Run != nil && task.Agent != "":
			return entry.errorf("has an agent, but a command does its work")
		case task.Scope != nil && len(task.Scope) == 0, task.Checks != nil && len(task.Checks) == 0:
			return entry.errorf("has an empty scope or list of checks").Hint("leave the key out to take the run's")
		}
		p.Tasks = append(p.Tasks, task)
	}
	return nil
}

// Index returns the place of the task with this name, or -1.
func (p *Plan) Index(name string) int {
	return slices.IndexFunc(p.Tasks, func(task Task) bool { return task.Name == name })
}

// cycle returns tasks of which each needs the next and the last is the first, or nil.
func (p *Plan) cycle() []string {
	cleared := map[string]bool{}
	var visit func(path []string, names []string) []string
	visit = func(path, names []string) []string {
		for _, name := range names {
			if at := slices.Index(path, name); at >= 0 {
				return append(path[at:], name)
			} else if !cleared[name] {
				if cycle := visit(append(path, name), p.Tasks[p.Index(name)].Needs); cycle != nil {
					return cycle
				}
			}
			cleared[name] = true
		}
		return nil
	}
	for _, task := range p.Tasks {
		if cycle := visit(nil, []string{task.Name}); cycle != nil {
			return cycle
		}
	}
	return nil
}

// TOML returns the plan as a file.
func (p *Plan) TOML() []byte {
	var text bytes.Buffer
	// Texts, numbers and lists of texts can always be encoded.
	_ = toml.NewEncoder(&text).Encode(struct {
		Goal string `toml:"goal,multiline,omitempty"`
	}{p.Goal})
	for _, task := range p.Tasks {
		fmt.Fprintf(&text, "\n[tasks.%s]\n", task.Name)
		_ = toml.NewEncoder(&text).Encode(task)
	}
	return bytes.TrimLeft(text.Bytes(), "\n")
}

// Adopt makes a plan the run's, if its tasks stay within the run's scope and checks. The run then has each check that a task names.
func (s *Settings) Adopt(plan *Plan) error {
	all := slices.Clone(s.Checks)
	for _, task := range plan.Tasks {
		for _, wanted := range task.Scope {
			if !s.WriteScope().Includes(wanted) {
				return problem.New(problem.Usage, "the task %s has the scope %q, which is not within the run's: %s", task.Name, wanted, strings.Join(s.WriteScope(), ", ")).
					Hint("narrow the task's scope, or widen the run's with --scope")
			}
		}
		for _, name := range task.Checks {
			if indexOfCheck(all, name) >= 0 {
				continue
			}
			check, err := s.allowed(name)
			if err != nil {
				return fmt.Errorf("the task %s: %w", task.Name, err)
			}
			all, s.TaskChecks = append(all, check), append(slices.Clip(s.TaskChecks), name)
		}
	}
	s.Plan, s.Checks = plan, all
	return nil
}

// ForTask returns the settings for one task of the adopted plan.
func (s Settings) ForTask(task Task) Settings {
	// A proof is asked of the whole change, since one task may add the tests for another.
	s.NarrowedScope, s.Prove = ifSet(task.Scope, s.NarrowedScope), false
	s.Checks = slices.DeleteFunc(slices.Clone(s.Checks), func(check Check) bool {
		return !slices.Contains(task.Checks, check.Name) && (task.Checks != nil || slices.Contains(s.TaskChecks, check.Name))
	})
	return s
}

// WriteScope returns where the agent may write.
func (s Settings) WriteScope() pattern.Set { return ifSet(s.NarrowedScope, s.Scope) }
