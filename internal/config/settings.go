package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"aether/images"
	"aether/internal/pattern"
	"aether/internal/problem"
	"aether/internal/secrets"
	"aether/sandbox"
)

// Settings are all that decides how a change is made and judged. A run keeps its own.
type Settings struct {
	Backend   string         `json:"backend"`
	Image     string         `json:"image"`
	Seccomp   Profile        `json:"seccomp"`
	Limits    sandbox.Limits `json:"limits"`
	Timeout   time.Duration  `json:"timeout_ns"` // the agent's
	Env       []string       `json:"env,omitempty"`
	SecretEnv []string       `json:"secret_env,omitempty"`
	Mounts    []string       `json:"mounts,omitempty"`
	Scope     pattern.Set    `json:"scope"`
	Read      pattern.Set    `json:"read,omitempty"` // if set, all that the agent sees
	secrets.Hider
	// ImageID and ImageDigest pin an OCI image once it is in the store, so that a run is judged again on the same.
	ImageID      string   `json:"image_id,omitempty"`
	ImageDigest  string   `json:"image_digest,omitempty"`
	Folder       string   `json:"folder,omitempty"` // where the run was started, from the root; it decides toolchains' versions
	History      bool     `json:"history,omitempty"`
	Setup        Setup    `json:"setup,omitzero"`
	HistoryTip   string   `json:"history_tip,omitempty"`
	AgentSeccomp *Profile `json:"agent_seccomp,omitempty"` // nil for Seccomp
	AcceptTests  bool     `json:"accept_tests,omitempty"`
	Prove        bool     `json:"prove,omitempty"`
	// SetupCandidate says that the user has agreed to install what a change adds to the manifests.
	SetupCandidate bool        `json:"setup_candidate,omitempty"`
	Agent          AgentChoice `json:"agent,omitzero"`
	// Review, if set, names the agent that reviews a verified change; "" is the run's own.
	Review *string `json:"review,omitempty"`
	Plan   *Plan   `json:"plan,omitempty"`
	// Cast is a digest of the agents that the plan was approved for.
	Cast string `json:"cast,omitempty"`
	// TaskChecks names those of Checks that are there only because a task asks for them.
	TaskChecks []string `json:"task_checks,omitempty"`
	// LeftOut names the plan's tasks whose work is not in the change.
	LeftOut []string `json:"left_out,omitempty"`
	// TaskScope, if set, bounds what a request or a plan's task adds to the work that it started on. Scope still bounds the whole.
	TaskScope pattern.Set `json:"task_scope,omitempty"`
	// Allowlist has the checks that can be picked by name; Checks, those that run.
	Allowlist []Check `json:"allowlist"`
	Checks    []Check `json:"checks"`
}

const defaultCheckTimeout = 30 * time.Minute

// Resolve returns the settings that the two files give, over the defaults.
func Resolve(user, repository File) Settings {
	s := Settings{
		Backend: Auto, Image: images.HostName, Seccomp: defaultProfile, Timeout: 2 * time.Hour,
		Limits: sandbox.Limits{Memory: 4 << 30, Processes: 4096, Disk: 32 << 30},
		Scope:  pattern.Everything, Setup: repository.Setup, Agent: AgentChoice{Name: user.Agent},
	}
	if user.memory > 0 {
		repository.memory = min(repository.memory, user.memory)
	}
	if user.cpus > 0 {
		repository.cpus = min(repository.cpus, user.cpus)
	}
	s.add(user.layer)
	s.add(repository.layer)
	s.Allow(repository.Checks)
	return s
}

// Allow sets the allowlist, all of which runs unless flags pick.
func (s *Settings) Allow(checks []Check) {
	s.Allowlist = slices.Clone(checks)
	for i := range s.Allowlist {
		s.Allowlist[i].Timeout = cmp.Or(s.Allowlist[i].Timeout, defaultCheckTimeout)
	}
	s.Checks = s.Allowlist
}

func (s *Settings) add(l layer) {
	s.Backend, s.Image, s.Seccomp = cmp.Or(l.backend, s.Backend), cmp.Or(l.image, s.Image), *cmp.Or(l.seccomp, &s.Seccomp)
	s.AgentSeccomp = cmp.Or(l.agentSeccomp, s.AgentSeccomp)
	s.Limits.Memory, s.Limits.CPUs = cmp.Or(l.memory, s.Limits.Memory), cmp.Or(l.cpus, s.Limits.CPUs)
	s.Env, s.Mounts = ifSet(l.env, s.Env), ifSet(l.mounts, s.Mounts)
	s.Scope, s.Public = ifSet(l.write, s.Scope), ifSet(l.public, s.Public)
	s.Hide = slices.Concat(s.Hide, l.hide)
}

func ifSet[S ~[]string](list, otherwise S) S {
	if list == nil {
		return otherwise
	}
	return list
}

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
		s.TaskScope = nil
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

func indexOfCheck(checks []Check, name string) int {
	return slices.IndexFunc(checks, func(check Check) bool { return check.Name == name })
}

// Choosable returns the checks that a plan's task may name.
func (s Settings) Choosable() []Check {
	return slices.Concat(s.Checks, slices.DeleteFunc(slices.Clone(s.Allowlist), func(check Check) bool { return indexOfCheck(s.Checks, check.Name) >= 0 }))
}

// allowed returns a check of the allowlist that has been asked for by name.
func (s *Settings) allowed(name string) (Check, error) {
	i := indexOfCheck(s.Allowlist, name)
	if i < 0 {
		return Check{}, s.unknownCheck(name)
	}
	check := s.Allowlist[i]
	if check.Standby != "" {
		check.Standby, check.Paths, check.Except = "", nil, nil
	}
	return check, nil
}

func (s *Settings) unknownCheck(name string) error {
	var names []string
	for _, check := range s.Allowlist {
		names = append(names, check.Name)
	}
	unknown := problem.New(problem.Usage, "there is no check called %q", name)
	if names == nil {
		return unknown.Hint("define it as [checks.NAME] in %s, or give a command with --check-cmd", FileName)
	}
	return unknown.Hint("the checks are %s; give a command of your own with --check-cmd", strings.Join(names, ", "))
}
