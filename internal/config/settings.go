package config

import (
	"cmp"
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
	// ApprovedAgents is a digest of the agents that the plan was approved for.
	ApprovedAgents string `json:"approved_agents,omitempty"`
	// TaskChecks names those of Checks that are there only because a task asks for them.
	TaskChecks []string `json:"task_checks,omitempty"`
	// LeftOut names the plan's tasks whose work is not in the change.
	LeftOut []string `json:"left_out,omitempty"`
	// NarrowedScope, if set, bounds what a request or a plan's task adds to the work that it started on. Scope still bounds the whole.
	NarrowedScope pattern.Set `json:"narrowed_scope,omitempty"`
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
