package native_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"aether/internal/testenv"
	"aether/sandbox/native"
	"aether/sandbox/sandboxtest"
)

func TestNative(t *testing.T) {
	sandboxtest.Run(t, sandboxtest.Subject{Backend: native.New(testenv.Program(t, "aether-init")), Leftovers: cgroupsLeft})
}

func cgroupsLeft(_ *testing.T, dir string) (left []string) {
	note, _ := os.ReadFile(filepath.Join(dir, "cgroups"))
	for _, folder := range strings.Fields(string(note)) {
		if _, err := os.Stat(folder); err == nil {
			left = append(left, folder)
		}
	}
	return left
}
