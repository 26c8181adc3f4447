package config

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"aether/internal/phrase"
	"aether/orchestrator/run"
)

// Widening is the part of a repository's settings that gives its sandbox more, and so needs the user's trust.
type Widening struct {
	File   string   // the one that asks for it
	Lines  []string // for the user to read; none if nothing is widened
	Digest string
}

// Widenings returns what the repository's file allows beyond the user's.
func Widenings(user, repository File) Widening {
	var w widenings
	own := Resolve(user, File{})
	for _, setting := range settings {
		if setting.widens != nil {
			setting.widens(&w, repository.layer, own)
		}
	}
	slices.Sort(w.lines)
	slices.Sort(w.digested)
	digest := sha256.Sum256(fmt.Appendf(w.rules, "%q", w.digested))
	return Widening{File: FileName, Lines: w.lines, Digest: fmt.Sprintf("%x", digest)}
}

// widenings collects what trust will cover: lines, and the rules of the profiles that they name.
type widenings struct {
	lines    []string
	digested []string // the same, in the words that each had at first
	rules    []byte
}

func (w *widenings) add(line string) { w.addReworded(line, line) }

// addReworded adds a line that an earlier release worded otherwise. The digest keeps those words, so that trust holds.
func (w *widenings) addReworded(line, earlier string) {
	w.lines = append(w.lines, line)
	w.digested = append(w.digested, earlier)
}

func (w *widenings) addEach(format string, values []string) {
	for _, value := range values {
		w.add(fmt.Sprintf(format, value))
	}
}

// addProfile adds a profile, which may be nil, if it may allow more than the one that it replaces.
func (w *widenings) addProfile(profile *run.Profile, replaced run.Profile, where string) {
	if profile == nil || !mayWiden(*profile, replaced) {
		return
	}
	w.add("use the seccomp profile " + profile.Name + where)
	rules, _ := json.Marshal(profile.Rules) // it came from JSON
	w.rules = append(w.rules, rules...)
}

func widenByChecks(w *widenings, repository, user run.Settings) {
	for _, check := range repository.Checks {
		w.addProfile(check.Seccomp, user.Seccomp, " for the check "+check.Name)
	}
}

func weakeningsByChecks(s run.Settings) (lines []string) {
	for _, check := range s.Checks {
		who := "the check " + check.Name
		lines = slices.Concat(lines, weakeningBy(check.Seccomp, who), naming(who+" could rewrite ", check.Writes, ""))
		if len(check.KnownFailures) > 0 {
			lines = append(lines, "known_failures lets these fail in "+who+": "+phrase.Few(check.KnownFailures))
		}
	}
	if left := s.ChecksLeftOut(); left != nil {
		lines = append(lines, "it ran without these project checks: "+phrase.Few(left))
	}
	return lines
}

// weakeningBy says who had a profile, which may be nil, if that may allow more than the default.
func weakeningBy(profile *run.Profile, who string) []string {
	if profile == nil || !mayWiden(*profile, defaultProfile) {
		return nil
	}
	return []string{who + " had the seccomp profile " + profile.Name}
}
