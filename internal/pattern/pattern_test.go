package pattern

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		parse               func(text, folder string) (string, error)
		text, folder        string
		matches, passesOver string
	}{
		{Parse, "src", "", "src src/a src/d/a", "srcx a/src"},
		{Parse, "./src/", "", "src/a", "srcx"},
		{Parse, "docs/*.md", "", "docs/a.md docs/.md", "docs/d/a.md a.md docs/A.MD"},
		{Parse, "docs/**/*.md", "", "docs/a.md docs/d/e/a.md", "a.md"},
		{Parse, "docs/**", "", "docs/a docs/d/a", "docs"},
		{Parse, "*.go", "", "a.go", "d/a.go"},
		{Parse, "*.{c,h}", "", "a.c a.h", "a.o"},
		{Parse, "app/[id].ts", "", "app/[id].ts app/i.ts", "app/x.ts"},
		{Parse, ".", "", "a d/a", ""},
		{Parse, ".", "d", "d/a", "a"},
		{Parse, "*.go", "[d]", "[d]/a.go", "d/a.go a.go"},
		{Parse, "../e", "d", "e/a", "d/e/a"},
		{Parse, "/e", "d", "e/a", "d/e/a"},
		{ParseHide, "*.tfvars", "d", "a.tfvars e/f/a.tfvars", "a.tfvars.md"},
		{ParseHide, "secrets/", "", "secrets/a d/secrets/e/a", "mysecrets/a"},
		{ParseHide, "[x].key", "", "d/[x].key", "d/y.key"},
		{ParseHide, "ops/prod", "", "ops/prod/a", "d/ops/prod/a"},
	} {
		parsed, err := c.parse(c.text, c.folder)
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
		}
		for want, paths := range map[bool]string{true: c.matches, false: c.passesOver} {
			for path := range strings.FieldsSeq(paths) {
				if got := (Set{parsed}).Match(path); got != want {
					t.Errorf("%q in %q on %s: got %v", c.text, c.folder, path, got)
				}
			}
		}
	}
}

func TestBadPatternsNameTheirFault(t *testing.T) {
	for text, want := range map[string]string{
		"": "empty", "!vendor": "cannot exclude", `src\app`: "backslash", "a[": "unclosed", "../x": "leads out", "\xff": "UTF-8",
		strings.Repeat("{a,b}", 9): "limit",
	} {
		if _, err := Parse(text, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSpells(t *testing.T) {
	for pattern, want := range map[string]bool{
		".github": true, ".github/**": true, "**/.github/**": true, ".github/workflows/ci.yml": true,
		"**": false, ".git*/**": false, "*/workflows": false, ".github/other": false,
	} {
		if got := (Set{pattern}).Spells(".github/workflows/ci.yml", ".github"); got != want {
			t.Errorf("%s: got %v", pattern, got)
		}
	}
}

func TestOverlaps(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"src", "src/a.go"}: true, {"src/*.go", "src/a*"}: true, {"**/*.md", "src"}: true, {"*", "a/b"}: true, {"{a,b/c}", "b/c/d"}: true, {"a?c", "*c"}: true,
		{"src", "srcs"}: false, {"src/a", "src/b/**"}: false, {"*.go", "*.md"}: false, {"a*/x", "b*/x"}: false, {"docs/**/*.md", "src/**"}: false,
	} {
		a, b := Set{pair[0]}, Set{pair[1]}
		if a.Overlaps(b) != want || b.Overlaps(a) != want {
			t.Errorf("%q: want %t", pair, want)
		}
	}
}
