package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"aether/front/web"
	"aether/internal/testenv"
)

var update = flag.Bool("update", false, "write the generated docs anew")

func TestGeneratedDocs(t *testing.T) {
	app := newApp(&session{}, nil)
	api, err := web.OpenAPI()
	testenv.Must(t, err)
	for path, want := range map[string]string{"docs/reference.md": reference(app), "packaging/aether.1": manPage(app), "docs/openapi.json": string(api) + "\n"} {
		if *update {
			testenv.Must(t, os.WriteFile("../../"+path, []byte(want), 0o644))
		} else if got, _ := os.ReadFile("../../" + path); string(got) != want {
			t.Errorf("%s is out of date; run make docs", path)
		}
	}
}

func allCommands(commands []*cli.Command) (all []*cli.Command) {
	for _, command := range commands {
		all = append(append(all, command), allCommands(command.Subcommands)...)
	}
	return all
}

// flagRow is a flag as help prints it.
func flagRow(flag cli.Flag) (spelling, meaning string) {
	spelling, meaning, _ = strings.Cut(flag.String(), "\t")
	return spelling, meaning
}

// eachFlag passes over the flags that a command shares with run, and returns their names.
func eachFlag(app *cli.App, command *cli.Command, visit func(spelling, meaning string)) (shared []string) {
	ofRun := fmt.Sprint(app.Command("run").Flags)
	for _, flag := range command.Flags {
		if command.Name != "run" && len(command.Flags) > 8 && strings.Contains(ofRun, flag.String()) {
			shared = append(shared, "--"+flag.Names()[0])
		} else {
			visit(flagRow(flag))
		}
	}
	return shared
}

func reference(app *cli.App) string {
	var text strings.Builder
	text.WriteString("# Reference\n\nEvery command and flag, as `--help` gives them. `make docs` writes this page.\n")
	for _, command := range allCommands(app.Commands) {
		fmt.Fprintf(&text, "\n%s %s\n\n%s.\n", strings.Repeat("#", 1+strings.Count(command.HelpName, " ")), command.HelpName, sentence(command.Usage))
		if command.Subcommands == nil {
			fmt.Fprintf(&text, "\n```\n%s\n```\n", command.UsageText)
		}
		if command.Description != "" {
			fmt.Fprintf(&text, "\n%s\n", command.Description)
		}
		heading := "\n| Flag | Meaning |\n|---|---|\n"
		shared := eachFlag(app, command, func(spelling, meaning string) {
			fmt.Fprintf(&text, "%s| `%s` | %s |\n", heading, spelling, strings.ReplaceAll(meaning, "|", `\|`))
			heading = ""
		})
		if shared != nil {
			fmt.Fprintf(&text, "\nAs for `run`: `%s`.\n", strings.Join(shared, "`, `"))
		}
	}
	return text.String()
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func roff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "`", "", "…", "...", "'", `\(aq`, "\n\n", "\n.PP\n").Replace(text)
	return regexp.MustCompile(`(?m)^\.([^P])`).ReplaceAllString(text, `\&.$1`)
}

func manPage(app *cli.App) string {
	var text strings.Builder
	fmt.Fprintf(&text, ".\\\" make docs writes this page.\n.TH AETHER 1\n.nh\n.ad l\n.SH NAME\naether \\- %s\n.SH SYNOPSIS\n%s\n.SH DESCRIPTION\n%s\n.SH COMMANDS\n", roff(app.Usage), roff(app.UsageText), roff(app.Description))
	for _, command := range allCommands(app.Commands) {
		fmt.Fprintf(&text, ".SS %s\n%s\n", command.HelpName, roff(strings.TrimSpace(sentence(command.Usage)+".\n"+command.Description)))
		if command.Subcommands == nil {
			for form := range strings.SplitSeq(command.UsageText, "\n") {
				form, meaning, _ := strings.Cut(form, "  ")
				fmt.Fprintf(&text, ".TP\n.B %s\n\\&%s\n", strings.ReplaceAll(roff(form), `"`, `\(dq`), roff(strings.TrimSpace(meaning)))
			}
		}
		if shared := eachFlag(app, command, func(spelling, meaning string) { fmt.Fprintf(&text, ".TP\n.B %s\n%s\n", roff(spelling), roff(meaning)) }); shared != nil {
			fmt.Fprintf(&text, ".PP\nAs for run: %s.\n", roff(strings.Join(shared, ", ")))
		}
	}
	text.WriteString(".SH EXIT STATUS\n")
	for _, exit := range []struct {
		code    int
		meaning string
	}{
		{0, "Verified, applied, undone or unchanged."}, {exitFailed, "A check failed, none ran, or the change passes only with its own edits to the tests."},
		{exitUsage, "Wrong usage or settings; nothing ran."}, {exitRejected, "The gate refused the change."}, {exitAgentFailed, "The agent failed."},
		{exitRefused, "Apply or undo refused; nothing was written."}, {exitError, "The sandbox or the store failed."}, {exitInterrupted, "Interrupted."},
	} {
		fmt.Fprintf(&text, ".TP\n.B %d\n%s\n", exit.code, exit.meaning)
	}
	return text.String() + `.SH FILES
.TP
.I aether.toml
A repository's settings, at its root.
.TP
.I ~/.config/aether/config.toml
Your own.
.TP
.I ~/.local/state/aether
Runs and caches. AETHER_HOME names one folder for these and for config.toml.
.SH SEE ALSO
The manual, in share/doc/aether under the prefix that aether is installed in.
`
}

func TestHelpAndHintsNameTheProgramOnce(t *testing.T) {
	t.Parallel()
	w := bareWorld(t, "native", "")
	w.expect(w.try("run", "--help"), 0, " aether run - ")
	w.expect(w.try("apply", "x", "y"), exitUsage, "`aether apply --help`")
	w.expect(w.try("image", "ls", "--nope"), exitUsage, "`aether image ls --help`")
	if help := w.aether(0, "run", "--help").stdout; strings.Contains(help, "aether aether") {
		t.Error(help)
	}
}
