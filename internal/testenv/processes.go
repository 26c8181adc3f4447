package testenv

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Sleeper is a long sleep that can be told apart in the host's process list.
type Sleeper string

// NewSleeper returns a sleep of a length that no other has.
func NewSleeper() Sleeper { return Sleeper(fmt.Sprintf("300.%d", rand.Uint32())) }

// Command returns the shell words that start the sleep.
func (s Sleeper) Command() string { return "sleep " + string(s) }

// Alive reports whether the sleep is running.
func (s Sleeper) Alive() bool {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range commands {
		if words, _ := os.ReadFile(path); string(words) == "sleep\x00"+string(s)+"\x00" {
			return true
		}
	}
	return false
}

// Until waits for a condition, for far longer than it should take.
func Until(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
