package config

import (
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"

	"aether/internal/problem"
	"aether/seccomp"
)

// Profile is a seccomp profile and what it was called.
type Profile struct {
	Name string `json:"name"`
	// Rules is nil for a built-in profile. A file's are kept, so that a run is verified again under the same.
	Rules *seccomp.Profile `json:"rules,omitempty"`
}

var defaultProfile = Profile{Name: seccomp.DefaultName}

// Load returns the profile's rules.
func (p Profile) Load() (*seccomp.Profile, error) {
	if p.Rules != nil {
		return p.Rules, nil
	}
	return seccomp.Named(p.Name)
}

// mayWiden reports whether the profile may allow more than another. Of a file that cannot be told.
func (p Profile) mayWiden(other Profile) bool {
	return p.Rules != nil || other.Rules != nil || slices.Index(seccomp.BuiltIn, p.Name) > slices.Index(seccomp.BuiltIn, other.Name)
}

func (p Profile) encoded() []byte {
	rules, _ := json.Marshal(p.Rules) // it came from JSON
	return rules
}

// OpenProfile returns the rules of a built-in profile, or of a file.
func OpenProfile(name string) (*seccomp.Profile, error) {
	profile, err := openProfile(name)
	if err != nil {
		return nil, err
	}
	return profile.Load()
}

func openProfile(name string) (*Profile, error) {
	return profileFrom(func(path string) (io.ReadCloser, error) { return os.Open(path) })(name)
}

func profileFrom(open Opener) func(name string) (*Profile, error) {
	return func(name string) (*Profile, error) {
		if slices.Contains(seccomp.BuiltIn, name) {
			return &Profile{Name: name}, nil
		}
		file, err := open(name)
		if err == nil {
			defer file.Close()
			var rules *seccomp.Profile
			if rules, err = seccomp.Parse(file); err == nil {
				return &Profile{name, rules}, nil
			}
		}
		return nil, problem.New(problem.Usage, "the seccomp profile %s: %w", name, err).Hint("give %s, or a JSON file in Docker's seccomp format", strings.Join(seccomp.BuiltIn, ", "))
	}
}
