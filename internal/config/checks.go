package config

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"aether/internal/lazy"

	"aether/internal/pattern"
)

// Check is a command whose success is evidence for a change.
type Check struct {
	Name    string        `json:"name"`
	Args    []string      `json:"args"`
	Before  [][]string    `json:"before,omitempty"` // run first, in the same sandbox
	Dir     string        `json:"dir,omitempty"`    // from the root
	Env     []string      `json:"env,omitempty"`    // NAME=value
	Timeout time.Duration `json:"timeout_ns"`
	Paths   pattern.Set   `json:"paths,omitempty"`   // if set, it runs only when one of these changed
	Writes  pattern.Set   `json:"writes,omitempty"`  // files of the candidate that it may rewrite
	Seccomp *Profile      `json:"seccomp,omitempty"` // nil for the sandbox's

	// The rest is for a check that was detected.
	Runner  string      `json:"runner,omitempty"` // says how to tell whether it ran any test
	Standby Standby     `json:"standby,omitempty"`
	Except  pattern.Set `json:"except,omitempty"` // changes here do not count for Paths
}

// Standby says why a check runs only when a change touches its Paths, and so not for a plain verify.
type Standby string

// The reasons to stand by.
const (
	Elsewhere    Standby = "elsewhere" // it is for another project than the one in the current folder
	NotInstalled Standby = "not-installed"
)

// Command returns the check as one would type it.
func (c Check) Command() string {
	return QuoteAll(append(slices.Clone(c.Before), slices.Concat(c.Env, c.Args)))
}

// Covers reports whether a change to path calls for the check.
func (c Check) Covers(path string) bool {
	return len(c.Paths) == 0 || c.Paths.Match(path) && !c.Except.Match(path)
}

var checkName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_.:/ -]*$`)

func (f *File) readChecks(table value, open Opener) error {
	entries, err := table.entries()
	if err != nil {
		return err
	} else if len(entries) > MaxChecks {
		return table.errorf("there are more than %d", MaxChecks)
	}
	for _, entry := range entries {
		if _, ok := entry.raw.(map[string]any); !ok {
			return entry.errorf("must be a table").Hint(`write [checks.NAME], and under it run = "COMMAND"`)
		} else if len(entry.name()) > 64 || !checkName().MatchString(entry.name()) {
			return entry.errorf("a check's name is up to 64 ASCII letters, digits and _ . : / -")
		}
		check := Check{Name: entry.name()}
		err := keys{
			"run": command(&check.Args, &check.Env), "before": commands(&check.Before), "env": variables(&check.Env),
			"dir": one(&check.Dir, parseDir), "timeout": one(&check.Timeout, parseDuration),
			"paths": list(&check.Paths, fromRoot), "writes": list(&check.Writes, fromRoot), "seccomp": one(&check.Seccomp, profileFrom(open)),
		}.read(entry)
		if err != nil {
			return err
		} else if len(check.Args) == 0 || check.Args[0] == "" {
			return entry.errorf("has no command").Hint(`add run = "COMMAND"`)
		}
		f.Checks = append(f.Checks, check)
	}
	return nil
}

// command reads a list of words, or a string to split. Assignments in front of it go to env, if there is one.
func command(args, env *[]string) func(value) error {
	return func(v value) error {
		words, ok := v.raw.(string)
		if !ok {
			if err := list(args, parseWord)(v); err != nil || len(*args) > 0 {
				return err
			}
		}
		split, assignments, err := SplitWords(words)
		if *args = split; err != nil {
			return v.errorf("%w", err)
		} else if env != nil {
			*env = append(*env, assignments...)
		} else if assignments != nil {
			*args = slices.Concat([]string{"env"}, assignments, split)
		}
		return nil
	}
}

// commands reads one command, or a list of them. A list whose first item is a single word is one command's words.
func commands(into *[][]string) func(value) error {
	return func(v value) error {
		items, isList := v.raw.([]any)
		if !isList {
			items = []any{v.raw}
		} else if len(items) > 0 {
			if first, isText := items[0].(string); isText && !strings.ContainsAny(first, " \t") {
				if len(items) > 1 && (strings.Contains(fmt.Sprint(items[1]), " ") || looksLikeScript(first) && looksLikeScript(fmt.Sprint(items[1]))) {
					return v.errorf("this may be one command or several").Hint(`put each command's words in a list of its own: [["a"], ["b", "c"]]`)
				}
				items = []any{v.raw}
			}
		}
		for _, v.raw = range items {
			var args []string
			if err := command(&args, nil)(v); err != nil {
				return err
			} else if args[0] == "" {
				return v.errorf("the command is empty")
			} else if slices.Contains([]string{"cd", "export", "source", "."}, args[0]) {
				return v.errorf("%s would have no effect, as each command runs on its own", args[0]).Hint("use the keys dir and env, or one command: sh -c '…'")
			}
			*into = append(*into, args)
		}
		return nil
	}
}

func looksLikeScript(word string) bool {
	return strings.HasSuffix(word, ".sh") || strings.Contains(word, "/") && word[0] != '/' && word[0] != '-'
}

func parseDir(text string) (string, error) {
	if !filepath.IsLocal(text) || strings.Contains(text, `\`) || slices.Contains(strings.Split(text, "/"), ".git") {
		return "", fmt.Errorf("%q is not a folder in the repository; give it from the root, with / between folders", text)
	}
	return path.Clean(text), nil
}
