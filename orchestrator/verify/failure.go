package verify

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"aether/orchestrator/run"
)

// failure is what tells one failure of a test from another.
type failure struct {
	Cause    string        `json:"cause"`
	Place    run.Place     `json:"place,omitzero"`
	Subtests []run.Subtest `json:"subtests,omitempty"`
}

// causeOf returns a digest of a test's message that stays the same when the test is moved or renamed, and in each run.
// So it leaves out the words of the test's name, and all that has a digit: line numbers, addresses, times.
// OldNames turns the names that a change gives to the code back into the baseline's.
func causeOf(test run.Test, oldNames map[string]string) string {
	isInName := in(wordsOf(test.Name))
	var words []string
	for field := range strings.FieldsSeq(test.Message) {
		if strings.ContainsFunc(field, unicode.IsDigit) {
			continue
		}
		for _, word := range slices.DeleteFunc(wordsOf(field), isInName) {
			words = append(words, cmp.Or(oldNames[word], word))
		}
	}
	digest, _ := run.Digest(words) // it is only strings
	return digest
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
}

// lacksAnyOf reports whether some failing subtests are more, or others, than those of this failure.
// A subtest is known by its description or its place, as either may vary. An edit of the test may change both.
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
	isOther := func(now run.Subtest) bool { return !digests[now.Digest] && !indexes[now.Index] }
	return len(failing) > len(f.Subtests) || !isEdited && slices.ContainsFunc(failing, isOther)
}
