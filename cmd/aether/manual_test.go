package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"aether/internal/testenv"
)

func manual(t *testing.T) map[string]string {
	top, _ := filepath.Glob("../../*.md")
	rest, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(top, rest...) {
		text, err := os.ReadFile(path)
		testenv.Must(t, err)
		pages[path] = string(text)
	}
	return pages
}

type codeBlock struct{ language, text string }

// codeBlocks returns a page's fenced blocks in those languages, in order.
func codeBlocks(page string, languages ...string) (blocks []codeBlock) {
	fence := regexp.MustCompile("(?s)```(" + strings.Join(languages, "|") + ")\n(.*?)```")
	for _, match := range fence.FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, codeBlock{match[1], match[2]})
	}
	return blocks
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for path, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(link[2], "-", `\W+`) + `\??$`)
			headings := strings.ReplaceAll(pages[target], "'", "") // an anchor drops apostrophes
			if _, err := os.Stat(target); err != nil || link[2] != "" && !heading.MatchString(headings) {
				t.Errorf("%s has the dead link %s", path, link[0])
			}
		}
	}
}

func TestTheManualNamesOnlyWhatExists(t *testing.T) {
	app := newApp(&session{}, nil)
	known := []string{"--help", "--workspace", "--network"} // the last two are cargo's and runsc's
	for _, command := range allCommands(app.Commands) {
		for _, flag := range command.Flags {
			known = append(known, "--"+flag.Names()[0])
		}
	}
	tests := testenv.Shell(t, "../..", `grep -rhoE '^func (Test|Fuzz|Benchmark)\w+' --include='*_test.go' .; grep -oE '^\s\{"\w+' sandbox/sandboxtest/suite.go; ls cmd/aether/testdata`)
	for path, text := range manual(t) {
		for _, flag := range regexp.MustCompile("`(--[a-z][a-z-]*)").FindAllStringSubmatch(text, -1) {
			if !slices.Contains(known, flag[1]) {
				t.Errorf("%s names the flag %s", path, flag[1])
			}
		}
		for _, test := range regexp.MustCompile("`((?:Test|Fuzz|Benchmark)[A-Z][\\w/]+)`").FindAllStringSubmatch(text, -1) {
			for name := range strings.SplitSeq(test[1], "/") {
				if name != "TestMain" && !regexp.MustCompile(`\b`+name+`\b`).MatchString(tests) {
					t.Errorf("%s names the test %s", path, test[1])
				}
			}
		}
		for _, block := range codeBlocks(text, "sh") {
			script, err := syntax.NewParser().Parse(strings.NewReader(block.text), path)
			testenv.Must(t, err)
			for node := range syntax.Preorder(script) {
				if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 1 && call.Args[0].Lit() == "aether" {
					var words []string
					for _, word := range call.Args[1:] {
						words = append(words, block.text[word.Pos().Offset():word.End().Offset()])
					}
					if _, err := new(session).readArguments(app, words); err != nil {
						t.Errorf("%s: %v", path, err)
					}
				}
			}
		}
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "")
	w.run(0, "touch b")
	script, err := filepath.Abs("../../packaging/aether.bash")
	testenv.Must(t, err)
	id := w.json(0, "show").ID
	for line, want := range map[string]string{
		"ap": "apply", "image p": "pull", "apply --un": "--unverified", "apply ''": id, "run --continue ''": id, "run --backend d": "docker",
		"run --plan ''": "", "run -- ls --": "", "-C / show ''": "",
	} {
		got := w.asUser(". " + script + "; COMP_WORDS=(aether " + line + `); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _aether; echo "${COMPREPLY[@]}"`)
		if strings.TrimSpace(got) != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestTheSandboxExample(t *testing.T) {
	t.Parallel()
	needBackend(t, "native")
	example := exec.Command("go", "run", "../../examples/sandbox", testenv.Program(t, "aether-init"), "uname", "-n")
	if output, err := example.CombinedOutput(); err != nil || string(output) != "aether\nexit code 0\n" {
		t.Errorf("%v: %s", err, output)
	}
}
