// Package config reads flags, aether.toml and the user's config.toml into the settings of a run.
package config

import (
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"aether/internal/files"
	"aether/internal/pattern"
	"aether/internal/problem"
	"aether/internal/secrets"
)

// FileName is the repository's settings file, at its root.
const FileName = "aether.toml"

const (
	maxFileSize = 1 << 20
	maxChecks   = 100
)

// layer is the settings from one source. What it leaves unset, a lower layer decides.
type layer struct {
	backend, image      string
	seccomp             *Profile
	memory              int64
	cpus                float64
	env, mounts         []string
	write, hide, public pattern.Set
}

// File is a settings file. Its zero value sets nothing.
type File struct {
	layer
	Checks []Check
	// The rest is only ever the user's.
	Agent      string
	Agents     map[string]Agent
	Catalogues []string
}

// Opener opens a file that a settings file names.
type Opener func(path string) (io.ReadCloser, error)

// ReadUser reads the user's config.toml.
func ReadUser(name string, content io.Reader, open Opener) (File, error) {
	var file File
	sandbox := file.sandboxKeys(open)
	sandbox["backend"] = one(&file.backend, parseBackend)
	err := read(name, content, keys{
		"sandbox": sandbox.read, "scope": file.scopeKeys().read, "agent": one(&file.Agent, asIs), "agents": file.readAgents,
		"skills": keys{"catalogues": list(&file.Catalogues, ParseCatalogue)}.read,
	})
	return file, err
}

// ReadRepository reads a repository's aether.toml.
func ReadRepository(name string, content io.Reader, open Opener) (File, error) {
	var file File
	err := read(name, content, keys{"sandbox": file.sandboxKeys(open).read, "scope": file.scopeKeys().read, "checks": file.readChecks})
	return file, err
}

func read(name string, content io.Reader, top keys) error {
	text, err := files.ReadText(content, maxFileSize)
	if err != nil {
		return problem.New(problem.Usage, "%s: %w", name, err)
	}
	// First, so that no later message can quote it.
	if found := secrets.Find(string(text), false); len(found) > 0 {
		before, _, _ := strings.Cut(string(text), found[0].Secret)
		return problem.New(problem.Usage, "%s:%d: this is a credential (%s)", name, 1+strings.Count(before, "\n"), found[0].Kind).Hint(credentialHint)
	}
	document, err := parseTOML(name, text)
	if err != nil {
		return err
	}
	return top.read(document)
}

const credentialHint = "keep it in an environment variable, and pass that with --secret-env NAME"

func (l *layer) sandboxKeys(open Opener) keys {
	return keys{
		"image":   one(&l.image, parseImage),
		"seccomp": one(&l.seccomp, func(name string) (*Profile, error) { return loadProfile(name, open) }),
		"memory":  one(&l.memory, parseMemory),
		"cpus":    one(&l.cpus, parseCPUs),
		"env":     list(&l.env, parsePlainName),
		"mounts":  list(&l.mounts, parseMount),
	}
}

func (l *layer) scopeKeys() keys {
	return keys{
		"write":  list(&l.write, fromRoot),
		"public": list(&l.public, fromRoot),
		"hide":   list(&l.hide, func(text string) (string, error) { return pattern.ParseHide(text, "") }),
	}
}

func fromRoot(text string) (string, error) { return pattern.Parse(text, "") }

// Check is a command whose success is evidence for a change.
type Check struct {
	Name    string        `json:"name"`
	Args    []string      `json:"args"`
	Dir     string        `json:"dir,omitempty"` // from the root
	Env     []string      `json:"env,omitempty"` // NAME=value
	Timeout time.Duration `json:"timeout_ns"`
	Paths   pattern.Set   `json:"paths,omitempty"`  // if set, it runs only when one of these changed
	Writes  pattern.Set   `json:"writes,omitempty"` // files of the candidate that it may rewrite
}

var checkName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:/ -]*$`)

func (f *File) readChecks(table value) error {
	entries, err := table.entries()
	if err != nil {
		return err
	} else if len(entries) > maxChecks {
		return table.errorf("there are more than %d", maxChecks)
	}
	for _, entry := range entries {
		if _, ok := entry.raw.(map[string]any); !ok {
			return entry.errorf("must be a table").Hint(`write [checks.NAME], and under it run = "COMMAND"`)
		} else if len(entry.name()) > 64 || !checkName.MatchString(entry.name()) {
			return entry.errorf("a check's name is up to 64 ASCII letters, digits and _ . : / -")
		}
		check := Check{Name: entry.name()}
		err := keys{
			"run": command(&check.Args, &check.Env), "env": variables(&check.Env),
			"dir": one(&check.Dir, parseDir), "timeout": one(&check.Timeout, parseDuration),
			"paths": list(&check.Paths, fromRoot), "writes": list(&check.Writes, fromRoot),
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

// variables reads a table of literal values as NAME=value.
func variables(env *[]string) func(value) error {
	return func(table value) error { return readVariables(table, env) }
}

func readVariables(table value, env *[]string) error {
	entries, err := table.entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if flag, ok := entry.raw.(bool); ok {
			entry.raw = fmt.Sprint(flag)
		}
		var text string
		if err := one(&text, parseWord)(entry); err != nil {
			return err
		} else if !variableName.MatchString(entry.name()) {
			return entry.errorf("is not a variable's name")
		}
		// A stand-in such as "postgres" is fine; something that looks generated is not.
		if setting := entry.name() + "=" + text; secrets.IsCredentialName(entry.name()) && len(secrets.Find(setting, true)) > 0 {
			return entry.errorf("this is a credential").Hint(credentialHint)
		}
		*env = append(*env, entry.name()+"="+text)
	}
	return nil
}

func parseDir(text string) (string, error) {
	if !filepath.IsLocal(text) || strings.Contains(text, `\`) || slices.Contains(strings.Split(text, "/"), ".git") {
		return "", fmt.Errorf("%q is not a folder in the repository; give it from the root, with / between folders", text)
	}
	return path.Clean(text), nil
}
