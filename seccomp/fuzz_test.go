package seccomp

import (
	"bytes"
	"runtime"
	"slices"
	"testing"

	"aether/internal/testenv"
	"aether/internal/wire"
)

// Whatever parses can be enforced, and is the same profile once it has been written out.
func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"defaultAction": "SCMP_ACT_ERRNO", "defaultErrnoRet": 1, "architectures": ["SCMP_ARCH_X86"], "syscalls": [{"names": ["read", "seccomp"], "action": "SCMP_ACT_ALLOW",
		"args": [{"index": 1, "op": "SCMP_CMP_MASKED_EQ", "value": 8, "valueTwo": 8}], "includes": {"minKernel": "4.8"}, "excludes": {"caps": ["CAP_SYS_ADMIN"]}}]}`))
	f.Add([]byte(`{"defaultAction": "SCMP_ACT_ALLOW", "archMap": [{"architecture": "SCMP_ARCH_X86_64", "subArchitectures": ["SCMP_ARCH_X32"]}], "syscalls": [{"name": "mkdir", "action": "SCMP_ACT_KILL"}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		profile, err := Parse(bytes.NewReader(text))
		if err != nil {
			return
		}
		filter, err := Compile(profile, runtime.GOARCH)
		testenv.Must(t, err)
		_, err = wire.NewJudge(filter)
		testenv.Must(t, err)
		again, err := Parse(bytes.NewReader(Format(profile)))
		testenv.Must(t, err)
		if same, _ := Compile(again, runtime.GOARCH); !slices.Equal(filter, same) {
			t.Errorf("written out, it is another profile:\n%s", Format(profile))
		}
	})
}

func TestEachBuiltInProfileHoldsTheOneBefore(t *testing.T) {
	strict, _ := Named(StrictName)
	debug, _ := Named(DebugName)
	if beyond, err := BeyondDefault(strict); err != nil || beyond != nil {
		t.Errorf("strict allows %v: %v", beyond, err)
	}
	if beyond, _ := BeyondDefault(debug); !slices.Equal(beyond, slices.Sorted(slices.Values(forDebugging))) {
		t.Errorf("debug adds %v", beyond)
	}
	if unknown := UnknownCalls(&Profile{Syscalls: append(strict.Syscalls[:0:0], debug.Syscalls[len(debug.Syscalls)-1])}); unknown != nil || slices.ContainsFunc(beyondStrict, func(name string) bool { return !isKnown(name) }) {
		t.Errorf("a call is misspelt: %v", unknown)
	}
}
