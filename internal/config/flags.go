package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"aether/internal/pattern"
	"aether/internal/problem"
	"aether/internal/secrets"
)

// Flags are settings as they were typed for one command. A nil list, or "", is unset.
type Flags struct {
	Scope, Hide, Public, Env, SecretEnv   []string
	Read                                  []string
	Agent, Model, BaseURL, Repair         string
	MaxTokens, MaxRequests                string
	Checks, CheckCommands                 []string
	Backend, Image, Seccomp, Memory, CPUs string
	Timeout, CheckTimeout                 string
	AgentSeccomp                          string
	History, Setup, AcceptTests, Prove    bool
	Review                                bool
	Reviewer                              string
}

// Check reports what is wrong with flags, whatever the settings that they will go over.
func (f Flags) Check(place Place) error {
	var s Settings
	return cmp.Or(s.Override(f, place), s.PickChecks(f, place))
}

// flagReader keeps the first error among many flags.
type flagReader struct{ err error }

func readFlag[T any](r *flagReader, name, text string, parse func(string) (T, error)) (parsed T) {
	if text != "" && r.err == nil {
		var err error
		if parsed, err = parse(text); err != nil {
			r.err = problem.New(problem.Usage, "--%s: %w", name, err)
		}
	}
	return parsed
}

// ParseList parses each value of a repeatable flag.
func ParseList(name string, texts []string, parse func(string) (string, error)) (parsed []string, err error) {
	for _, text := range texts {
		if text, err = parse(text); err != nil {
			return nil, problem.New(problem.Usage, "--%s: %w", name, err)
		}
		parsed = append(parsed, text)
	}
	return parsed, nil
}

func (r *flagReader) list(name string, texts []string, parse func(string) (string, error)) []string {
	parsed, err := ParseList(name, texts, parse)
	r.err = cmp.Or(r.err, err)
	return parsed
}

// Place is where flags were typed: a repository's root, and a folder from there.
type Place struct{ Root, Folder string }

// Pattern parses a pattern that was typed here. As in git, it may also be an absolute path into the repository.
func (p Place) Pattern(text string) (string, error) { return pattern.Parse(p.shorten(text), p.Folder) }

func (p Place) hidePattern(text string) (string, error) {
	return pattern.ParseHide(p.shorten(text), p.Folder)
}

func (p Place) shorten(text string) string {
	if rest, ok := strings.CutPrefix(text+"/", p.Root+"/"); ok {
		return "/" + rest
	}
	return text
}

// Override puts flags over the settings, all but those that PickChecks reads.
func (s *Settings) Override(flags Flags, place Place) error {
	var r flagReader
	if s.AcceptTests, s.Prove = flags.AcceptTests, s.Prove || flags.Prove; flags.Seccomp != "" { // it is for every sandbox
		s.AgentSeccomp = nil
	}
	s.add(layer{
		backend:      readFlag(&r, "backend", flags.Backend, parseBackend),
		image:        readFlag(&r, "image", flags.Image, parseImage),
		memory:       readFlag(&r, "memory", flags.Memory, parseMemory),
		cpus:         readFlag(&r, "cpus", flags.CPUs, parseCPUs),
		seccomp:      readFlag(&r, "seccomp", flags.Seccomp, openProfile),
		agentSeccomp: readFlag(&r, "agent-seccomp", flags.AgentSeccomp, openProfile),
		env:          r.list("env", flags.Env, parsePlainName),
		write:        r.list("scope", flags.Scope, place.Pattern),
		public:       r.list("public", flags.Public, place.Pattern),
		hide:         r.list("hide", flags.Hide, place.hidePattern),
	})
	if s.Agent.override(&r, flags); flags.Review || flags.Reviewer != "" {
		s.Review = &flags.Reviewer
	}
	if flags.Scope != nil {
		s.NarrowedScope = nil
	}
	if s.History, s.SetupCandidate = s.History || flags.History, s.SetupCandidate || flags.Setup; flags.Image != "" {
		s.ImageID, s.ImageDigest = "", ""
	}
	s.Read = ifSet(r.list("read", flags.Read, place.Pattern), s.Read)
	s.SecretEnv = ifSet(r.list("secret-env", flags.SecretEnv, parseSecretName), s.SecretEnv)
	s.Timeout = cmp.Or(readFlag(&r, "timeout", flags.Timeout, parseDuration), s.Timeout)
	if s.History && s.Read != nil {
		return problem.New(problem.Usage, "--history would show the agent the files that --read keeps from it").Hint("leave out one of the two")
	}
	return r.err
}

// PickChecks applies the flags that choose checks. A command of the user's runs in the folder where it was typed.
func (s *Settings) PickChecks(flags Flags, place Place) error {
	var picked []Check
	isPicked := func(name string) bool { return indexOfCheck(picked, name) >= 0 }
	for _, name := range flags.Checks {
		if check, err := s.allowed(name); err != nil {
			return fmt.Errorf("--check: %w", err)
		} else if !isPicked(name) {
			picked = append(picked, check)
		}
	}
	for _, words := range flags.CheckCommands {
		if secrets.InValue(words) || s.holdsSecretValue(words) { // the words are stored with the run
			return problem.New(problem.Usage, "--check-cmd holds a credential").Hint(credentialHint)
		}
		args, env, err := SplitWords(words)
		if err != nil {
			return problem.New(problem.Usage, "--check-cmd: %w", err)
		}
		name := path.Base(args[0])
		for n := 2; isPicked(name); n++ {
			name = fmt.Sprintf("%s-%d", path.Base(args[0]), n)
		}
		picked = append(picked, Check{Name: name, Args: args, Env: env, Dir: place.Folder, Timeout: defaultCheckTimeout})
	}
	if picked == nil {
		picked = slices.Clone(s.Checks)
	}
	var r flagReader
	timeout := readFlag(&r, "check-timeout", flags.CheckTimeout, parseDuration)
	for i := range picked {
		if picked[i].Timeout = cmp.Or(timeout, picked[i].Timeout); flags.Seccomp != "" {
			picked[i].Seccomp = nil
		}
	}
	s.Checks = picked
	return r.err
}
