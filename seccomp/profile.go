// Package seccomp reads system call profiles in Docker's format and compiles them to BPF.
//
// A profile is read plainly. Of the rules that name a call and whose argument tests hold, the most
// restrictive decides; with none, the default action does. As under runc, a rule's tests must all
// hold unless two of them test the same argument, when any one is enough, and a call newer than
// all that an allowlist names gets ENOSYS, so that libc falls back. A call made through an ABI
// that the profile does not list kills the process.
package seccomp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	docker "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"

	"aether/internal/files"
)

// Profile is a set of rules, already narrowed to this machine and to a process without capabilities.
type Profile = specs.LinuxSeccomp

// maxProfileSize bounds a file. Its nesting is that of profileFile, as any other key or shape is refused.
const maxProfileSize = 1 << 20

// profileFile lists every key that a file may have. A misspelt "args" would otherwise widen its rule.
type profileFile struct {
	docker.Seccomp
	Comment      string `json:"comment"`
	DefaultErrno string `json:"defaultErrno"` // Podman writes an errno's name beside its number
	Syscalls     []struct {
		docker.Syscall
		Errno string `json:"errno"`
	} `json:"syscalls"`
}

// Parse reads a profile in Docker's format, of at most 1 MiB, and checks that it can be enforced.
func Parse(r io.Reader) (*Profile, error) {
	text, err := files.ReadText(r, maxProfileSize)
	if err != nil {
		return nil, err
	}
	if err := checkShape(text); err != nil {
		return nil, err
	}
	profile, err := docker.LoadProfile(string(text), withoutCapabilities())
	if err != nil {
		return nil, err
	}
	if profile.ListenerPath != "" {
		return nil, errors.New("listenerPath is not supported")
	}
	profile.Flags = nil // they tune logging and speculation, and change no verdict
	if err := checkDeniedNames(profile); err != nil {
		return nil, err
	}
	if _, err := Compile(profile, runtime.GOARCH); err != nil {
		return nil, err
	}
	return profile, nil
}

func checkShape(text []byte) error {
	var file profileFile
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too early")
	case err != nil:
		return err
	case file.DefaultAction == "":
		return errors.New("defaultAction is missing")
	}
	for i, rule := range file.Syscalls {
		if rule.Name == "" && len(rule.Names) == 0 { //nolint:staticcheck // older profiles have "name"
			return fmt.Errorf("rule %d names no system call", i+1)
		}
	}
	return nil
}

// checkDeniedNames refuses a denylist entry that would deny nothing.
func checkDeniedNames(profile *Profile) error {
	if !permits(profile.DefaultAction) {
		return nil
	}
	for _, rule := range profile.Syscalls {
		for _, name := range rule.Names {
			if !permits(rule.Action) && !isKnown(name) {
				return fmt.Errorf("cannot deny %q: no such system call is known", name)
			}
		}
	}
	return nil
}

func withoutCapabilities() *specs.Spec {
	return &specs.Spec{Process: &specs.Process{Capabilities: &specs.LinuxCapabilities{}}}
}

func permits(action specs.LinuxSeccompAction) bool {
	return action == specs.ActAllow || action == specs.ActLog
}

// Allowing returns a copy of profile that allows the named calls, whatever their arguments.
func Allowing(profile *Profile, calls []string) *Profile {
	wider := without(profile, calls)
	if !permits(wider.DefaultAction) {
		wider.Syscalls = append(wider.Syscalls, specs.LinuxSyscall{Names: calls, Action: specs.ActAllow})
	}
	return wider
}

// without returns a copy of profile in which no rule names the given calls.
func without(profile *Profile, calls []string) *Profile {
	rest := *profile
	rest.Syscalls = nil
	for _, rule := range profile.Syscalls {
		rule.Names = slices.DeleteFunc(slices.Clone(rule.Names), func(name string) bool { return slices.Contains(calls, name) })
		if len(rule.Names) > 0 {
			rest.Syscalls = append(rest.Syscalls, rule)
		}
	}
	return &rest
}
