package config

import (
	"cmp"
	"slices"
	"strings"

	"aether/internal/pattern"
	"aether/internal/problem"
	"aether/seccomp"
)

// Narrowing is what somebody who does not own the settings may ask of them. None of it can give a sandbox more.
// It cannot hide a file, since that would keep a test from the checks too.
type Narrowing struct {
	Scope     []string `json:"scope,omitempty" jsonschema:"Patterns from the root; the change must keep to these as well as to the configured scope"`
	Read      []string `json:"read,omitempty" jsonschema:"Patterns for all that the agent sees; the checks still have the whole tree"`
	Memory    string   `json:"memory,omitempty" jsonschema:"A lower limit, such as 2g"`
	Timeout   string   `json:"timeout,omitempty" jsonschema:"A shorter time for the agent, such as 20m"`
	MaxTokens string   `json:"max_tokens,omitempty" jsonschema:"A smaller budget, such as 500k"`
	Strict    bool     `json:"strict,omitempty" jsonschema:"Use the strict seccomp profile in place of any built-in one"`
}

// Narrow applies a narrowing, or refuses one that asks for more than the settings allow.
func (s *Settings) Narrow(n Narrowing) error {
	var r flagReader
	scope, read := r.list("scope", n.Scope, fromRoot), r.list("read", n.Read, fromRoot)
	memory, timeout := readFlag(&r, "memory", n.Memory, parseMemory), readFlag(&r, "timeout", n.Timeout, parseDuration)
	tokens := readFlag(&r, "max-tokens", n.MaxTokens, parseCount)
	more := ""
	switch i := slices.IndexFunc(scope, func(wanted string) bool { return !s.Scope.Includes(wanted) }); {
	case r.err != nil:
		return r.err
	case read != nil && (s.History || s.Read != nil):
		return problem.New(problem.Usage, "read cannot be used here, as the agent gets the history, or only some files already")
	case i >= 0:
		more = "the scope " + scope[i] + " is not within " + strings.Join(s.Scope, ", ")
	case memory > s.Limits.Memory:
		more = n.Memory + " of memory is over the limit"
	case timeout > s.Timeout:
		more = n.Timeout + " is longer than " + s.Timeout.String()
	case s.Agent.Tokens > 0 && tokens > s.Agent.Tokens:
		more = n.MaxTokens + " tokens is over the budget"
	}
	if more != "" {
		return problem.New(problem.Usage, "a request can only narrow the sandbox, and %s", more).Hint("ask for less, or change the settings on the workstation")
	}
	s.NarrowedScope, s.Read = ifSet(pattern.Set(scope), s.NarrowedScope), ifSet(pattern.Set(read), s.Read)
	s.Limits.Memory, s.Timeout, s.Agent.Tokens = cmp.Or(memory, s.Limits.Memory), cmp.Or(timeout, s.Timeout), cmp.Or(tokens, s.Agent.Tokens)
	if n.Strict {
		s.Seccomp, s.AgentSeccomp = *s.Seccomp.strictest(), s.AgentSeccomp.strictest()
		for _, checks := range [][]Check{s.Allowlist, s.Checks} {
			for i := range checks {
				checks[i].Seccomp = checks[i].Seccomp.strictest()
			}
		}
	}
	return nil
}

// strictest leaves a file's profile alone, as it may allow less than strict does. It accepts nil.
func (p *Profile) strictest() *Profile {
	if p == nil || p.Rules != nil {
		return p
	}
	return &Profile{Name: seccomp.BuiltIn[0]}
}
