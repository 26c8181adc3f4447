// Package lazy puts off work that most commands never need.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// Regexp is regexp.MustCompile at the first use. Compiling all of aether's at once would add a third to a command's start.
// A test compiles each at once, so that a wrong one cannot wait for a user.
func Regexp(expression string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	if testing.Testing() {
		compiled()
	}
	return compiled
}
