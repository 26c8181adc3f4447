package config

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"aether/images"
	"aether/internal/phrase"
)

// Widening is the part of a repository's settings that gives its sandbox more, and so needs the user's trust.
type Widening struct {
	Lines  []string // for the user to read; none if nothing is widened
	Digest string
}

// Widenings returns what the repository's file allows beyond the user's.
func Widenings(user, repository File) Widening {
	var lines []string
	for _, name := range repository.env {
		lines = append(lines, "forward the variable "+name)
	}
	for _, folder := range repository.mounts {
		lines = append(lines, "mount "+folder+" read-only")
	}
	for _, public := range repository.public {
		lines = append(lines, "treat "+public+" as no secret")
	}
	if image := repository.image; image != "" && image != cmp.Or(user.image, images.HostName) {
		lines = append(lines, "use the image "+image)
	}
	if setup := repository.Setup; setup.Run != nil {
		lines = append(lines, fmt.Sprintf("run `%s` with a line to %s", QuoteAll(setup.Run), setup.reach()))
	}
	var rules []byte
	users := *cmp.Or(user.seccomp, &defaultProfile)
	useProfile := func(profile *Profile, otherwise Profile, where string) {
		if profile != nil && profile.mayWiden(otherwise) {
			lines, rules = append(lines, "use the seccomp profile "+profile.Name+where), append(rules, profile.encoded()...)
		}
	}
	useProfile(repository.seccomp, users, "")
	useProfile(repository.agentSeccomp, *cmp.Or(user.agentSeccomp, &users), " for the agent")
	for _, check := range repository.Checks {
		useProfile(check.Seccomp, users, " for the check "+check.Name)
	}
	slices.Sort(lines)
	return Widening{lines, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(rules, "%q", lines)))}
}

// Weakenings lists all that the settings give up, whoever has asked for it: what a sandbox gets beyond the usual, and what the checks pass over.
func (s Settings) Weakenings() (lines []string) {
	add := func(format string, values []string) {
		if len(values) > 0 {
			lines = append(lines, fmt.Sprintf(format, strings.Join(values, ", ")))
		}
	}
	add("sandboxes had the secrets %s", s.SecretEnv)
	add("sandboxes had the variables %s", s.Env)
	add("sandboxes had the host's %s", s.Mounts)
	add("%s counted as no secret", s.Public)
	add("it lacks the work of the plan's tasks %s", s.LeftOut)
	if s.History {
		lines = append(lines, "sandboxes had the branch's history")
	}
	if s.Setup.Run != nil {
		lines = append(lines, "set-up had a line to "+s.Setup.reach())
	}
	if s.SetupCandidate {
		lines = append(lines, "the change could choose what set-up installs")
	}
	useProfile := func(profile *Profile, who string) {
		if profile != nil && profile.mayWiden(defaultProfile) {
			lines = append(lines, who+" had the seccomp profile "+profile.Name)
		}
	}
	useProfile(&s.Seccomp, "sandboxes")
	useProfile(s.AgentSeccomp, "the agent")
	for _, check := range s.Checks {
		useProfile(check.Seccomp, "the check "+check.Name)
		add("the check "+strings.ReplaceAll(check.Name, "%", "%%")+" could rewrite %s", check.Writes)
	}
	if left := s.ChecksLeftOut(); left != nil {
		lines = append(lines, "it was not given the project's checks "+phrase.Few(left))
	}
	return lines
}

// ChecksLeftOut names those of the project's own that do not run.
func (s Settings) ChecksLeftOut() (left []string) {
	for _, check := range s.Allowlist {
		if !slices.ContainsFunc(s.Checks, func(c Check) bool { return c.Name == check.Name && c.Command() == check.Command() }) {
			left = append(left, check.Name)
		}
	}
	return left
}
