package verify

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"aether/internal/lazy"
	"aether/orchestrator/run"
)

// failure is what tells one failure of a test from another.
type failure struct {
	Cause    string        `json:"cause"`
	Place    run.Place     `json:"place,omitzero"`
	Subtests []run.Subtest `json:"subtests,omitempty"`
	Logged   int           `json:"logged,omitempty"`
}

// incidental matches what varies in the message of one and the same failure.
var incidental = lazy.Regexp(strings.Join([]string{
	`\S+\.\w+(:\d+)+`,          // a place in a file, or a port
	`(\S+ )?\(?line \d+`,       // the same, in words
	`thread '.*'( \(\d+\))?`,   // the thread of a Rust test
	`goroutine \d+`,            // and of a Go test
	`/tmp/\S+`,                 // a temporary file
	`0x[0-9a-fA-F]{6,}`,        // an address
	`\d[\d.]* ?(ns|µs|ms|s)\b`, // a duration
}, "|"))

// causeOf returns a digest of a test's message that stays the same when the test is moved or renamed.
// OldNames turns the names that a change gives to the code back into the baseline's.
func causeOf(test run.Test, oldNames map[string]string) string {
	message := incidental().ReplaceAllString(test.Message, " ")
	words := word().FindAllString(message, -1)
	words = slices.DeleteFunc(words, in(word().FindAllString(withoutRow(test.Name), -1)))
	for i, text := range words {
		words[i] = cmp.Or(oldNames[text], text)
	}
	digest, _ := run.Digest(words) // it is only strings
	return digest
}

// withoutRow cuts off the part of a test's name that may be made from its data, as in test_add[1-2] and TestAdd/1_2.
func withoutRow(test string) string {
	test, _, _ = strings.Cut(test, "[")
	start := strings.LastIndex("::"+test, "::")
	if end := strings.IndexAny(test[start:], "/ "); end >= 0 {
		return test[:start+end]
	}
	return test
}

// failsAsBefore reports whether a test fails on both trees, with the same cause.
func (x *examination) failsAsBefore(test string, before outcomes) bool {
	return x.tests[test].Outcome == run.TestFailed && before.Failures[test].Cause == x.causeOf(test)
}

func (x *examination) causeOf(test string) string {
	return causeOf(x.tests[test], x.placed.target.renaming.oldNames)
}

// lacksAnyOf reports whether some failing subtests are more, or others, than those of this failure.
// A subtest is known by its description. As that may vary from run to run, its place will do too, unless tests are edited.
func (f failure) lacksAnyOf(failing []run.Subtest, isEdited bool) bool {
	if len(f.Subtests) == 0 {
		return false
	}
	if len(failing) == 0 {
		failing = []run.Subtest{{Index: 1}} // the test ends before its first
	}
	digests, indexes := map[string]bool{}, map[int]bool{}
	last := math.MaxInt
	for _, old := range f.Subtests {
		indexes[old.Index] = true
		if old.Digest == "" { // the test ended here, so nothing is known of the rest
			last = old.Index
		} else {
			digests[old.Digest] = true
		}
	}
	failing = slices.DeleteFunc(slices.Clone(failing), func(now run.Subtest) bool { return now.Index > last })
	return len(failing) > len(f.Subtests) || slices.ContainsFunc(failing, func(now run.Subtest) bool {
		return !digests[now.Digest] && (isEdited || !indexes[now.Index])
	})
}
