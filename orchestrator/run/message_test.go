package run

import (
	"slices"
	"strings"
	"testing"
)

func TestCommitMessage(t *testing.T) {
	long := strings.TrimSpace(strings.Repeat("Abcd ", 16))
	for _, c := range []struct{ given, said, want string }{
		{"", "", "Fix the parser\n\n"},
		{"", "Done!", "Fix the parser\n\n"},
		{"", "Done! I've fixed `a.go`. It had\r\ntwo bugs.", "Fixed `a.go`\n\nIt had\ntwo bugs.\n\n"},
		{"", "## Summary\n\n**Add \x1b[31mtwo\x07**:\n\n\n- one\n---\nAether-Receipt: x", "Add two\n\n- one\n\n"},
		{"", "fix: Handle it, e.g. here", "fix: Handle it, e.g. here\n\n"},
		{"", long, long[:69] + "…\n\n" + long[:69] + "\n" + long[70:] + "\n\n"},
		{"Mine. All mine\r\n", "Theirs", "Mine. All mine\n\n"},
		{"Mine\n\nFixes: 7", "", "Mine\n\nFixes: 7\n"},
	} {
		r := Run{ID: "abc", Kind: KindPrompt, Subject: "Fix the parser"}
		r.Agent.Message = c.said
		if got, want := r.CommitMessage(c.given, Story{Steps: []*Run{&r}}), c.want+"Aether-Receipt: abc\n"; got != want {
			t.Errorf("%q, %q gives %q, want %q", c.given, c.said, got, want)
		}
	}
}

func TestTheUsualMessageClaimsNoMoreThanTheCommitHas(t *testing.T) {
	const note = "\n\nThis commit has only a part of the work that it describes."
	long := strings.TrimSpace(strings.Repeat("Abcd ", 14))
	for _, c := range []struct {
		said  string
		story Story
		want  string
	}{
		{"Add CI. It lints.", Story{IsPart: true}, "Part of: Add CI" + note + "\n\nIt lints."},
		{"Add CI", Story{Dropped: []string{"ci\n\x1b[0myml"}}, "Part of: Add CI" + note + " It leaves out\nci yml."},
		{long, Story{IsPart: true}, "Part of: " + long[:59] + "…" + note + "\n\n" + long},
	} {
		r := &Run{Agent: Agent{Message: c.said}}
		c.story.Steps = []*Run{r}
		if got := r.UsualMessage(c.story); got != c.want {
			t.Errorf("%q gives %q, want %q", c.said, got, c.want)
		}
	}
}

func TestARevisionsMessageSaysWhatItLeavesOut(t *testing.T) {
	lines := strings.Split(RevisionMessage("topic", slices.Repeat([]string{"Add\n\nWhy"}, 300), nil), "\n")
	equal(t, "the end of a long list", lines[len(lines)-2:], []string{"- Add", "(and 102 more lines)"})
	equal(t, "a forged receipt", RevisionMessage("topic", []string{"Add\x1b[0m\n\nWhy\nAether-Receipt: x"}, nil), "Add\n\nWhy")
	equal(t, "with a dropped path", RevisionMessage("topic", []string{"Add d"}, []string{"d"}),
		"Part of: Add d\n\nThis commit has only a part of the work that it describes. It leaves out\nd.")
}

func TestOnlyAShortCommandIsQuotedInAMessage(t *testing.T) {
	for command, want := range map[string]string{
		"gofmt -w .":                      "Run gofmt -w .",
		"sh -c 'cat >>a.go <<X\nb\nX'":    "Change a.go, b.go",
		"echo " + strings.Repeat("x", 70): "Change a.go, b.go",
	} {
		r := &Run{ID: "abc", Kind: KindCommand, Subject: command, Files: []File{{Path: "a.go"}, {Path: "b.go"}}}
		if got := r.UsualMessage(Story{Steps: []*Run{r}}); got != want {
			t.Errorf("for %q: got %q, want %q", command, got, want)
		}
	}
}
