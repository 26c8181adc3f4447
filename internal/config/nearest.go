package config

import (
	"slices"
	"strings"

	"github.com/xrash/smetrics"
)

// synonyms maps other tools' words to aether's.
var synonyms = map[string]string{
	"cmd":     "run",
	"command": "run",
	"script":  "run",
	"cwd":     "dir",
	"workdir": "dir",
	"status":  "show",
	"list":    "ls",
	"revert":  "undo",
	"kill":    "stop",
	"cancel":  "stop",
	"shell":   "exec",
	"test":    "verify check checks",
	"write":   "scope",
}

// Nearest returns the one of known, which must not be empty, that is the likeliest meaning of a mistyped word.
func Nearest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), 64)])
	for _, meant := range strings.Fields(synonyms[word]) {
		if slices.Contains(known, meant) {
			return meant
		}
	}
	return slices.MinFunc(known, func(a, b string) int {
		return smetrics.WagnerFischer(word, a, 1, 1, 2) - smetrics.WagnerFischer(word, b, 1, 1, 2)
	})
}

// Near is Nearest for a word that may mean none of known. It returns "" unless the word is another name for one,
// the start or the longer form of one, or a typo away from it.
func Near(word string, known []string) string {
	nearest := Nearest(word, known)
	word = strings.ToLower(word[:min(len(word), 64)])
	if slices.Contains(strings.Fields(synonyms[word]), nearest) {
		return nearest
	}
	typos := 1 + len(word)/10
	for _, name := range append([]string{nearest}, known...) {
		// Two letters that change places cost as much as one that is wrong.
		if smetrics.WagnerFischer(word, name, 1, 1, 2) <= 2*typos && len(word) > 2 && isTypo(word, name, typos) {
			return name
		}
	}
	for _, name := range known {
		if len(word) > 2 && strings.HasPrefix(name, word) || strings.HasPrefix(word, name+"-") {
			return name
		}
	}
	return ""
}

// isTypo reports whether at most so many wrong, missing or extra letters part two words, or only their order does.
func isTypo(word, name string, typos int) bool {
	sorted := func(text string) []rune { return slices.Sorted(slices.Values([]rune(text))) }
	return smetrics.WagnerFischer(word, name, 1, 1, 1) <= typos || slices.Equal(sorted(word), sorted(name))
}
