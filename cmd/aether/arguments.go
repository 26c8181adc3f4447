package main

import (
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"aether/internal/config"
	"aether/internal/problem"
)

// readArguments takes out -C and all after "--", and returns the rest with the flags before the operands.
// urfave/cli stops reading flags at the first operand, and drops a "--".
func (s *session) readArguments(app *cli.App, args []string) ([]string, error) {
	var command *cli.Command
	var names, flags, operands []string
	choices := app.Commands
	own := args
	if i := slices.Index(args, "--"); i >= 0 {
		own = args[:i]
	}
	s.json = slices.Contains(own, "--json")
	for i := 0; i < len(args); i++ {
		arg := args[i]
		var err error
		switch {
		case arg == "--":
			s.command, s.hasDashes, i = args[i+1:], true, len(args)
		case arg == "-C":
			if i++; i == len(args) {
				return nil, problem.New(problem.Usage, "-C needs a folder").Hint("see `aether --help`")
			} else if err := os.Chdir(args[i]); err != nil && args[i] != "" {
				return nil, problem.New(problem.Usage, "-C: %w", err).Hint("name a folder that exists")
			}
		case arg == "-h" || arg == "--help" || arg == "help" && command == nil:
			flags = append(flags, "--help")
		case choices != nil:
			if command, err = findCommand(choices, strings.Replace(arg, "--version", "version", 1)); err == nil {
				names, choices = append(names, command.Name), command.Subcommands
			}
		case arg == "-" || !strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "- "): // the last is a prompt that starts with a list
			operands = append(operands, arg)
		default:
			var taken []string
			taken, err = takeFlag(command, args[i:])
			flags, i = append(flags, taken...), i+len(taken)-1
		}
		if err != nil {
			return nil, err
		}
	}
	switch {
	case command == nil && s.hasDashes:
		return nil, problem.New(problem.Usage, "a command of aether's must come before --").Hint("try `aether run -- COMMAND`")
	case choices != nil || slices.Contains(flags, "--help"):
		return append(names, "--help"), nil
	case s.hasDashes && !strings.Contains(command.UsageText, "-- COMMAND"):
		return nil, usage(command, "%s runs no command, so it takes no --", command.Name)
	}
	return slices.Concat(names, flags, []string{"--"}, operands), nil
}

func findCommand(choices []*cli.Command, name string) (*cli.Command, error) {
	var names []string
	for _, command := range choices {
		if names = append(names, command.Name); command.Name == name {
			return command, nil
		}
	}
	if strings.HasPrefix(name, "-") {
		return nil, problem.New(problem.Usage, "%s must come after a command", name).Hint("see `aether --help`")
	}
	return nil, problem.New(problem.Usage, "there is no command %q; the nearest is %q", name, config.Nearest(name, names)).Hint("see `aether --help`")
}

// takeFlag returns the first of args, and the second if that is its value.
func takeFlag(command *cli.Command, args []string) ([]string, error) {
	typed, value, hasValue := strings.Cut(args[0], "=")
	name := strings.TrimLeft(typed, "-")
	names := []string{"help"}
	for _, flag := range command.Flags {
		if names = append(names, flag.Names()[0]); !slices.Contains(flag.Names(), name) {
			continue
		}
		taken := args[:1]
		if !flag.(cli.DocGenerationFlag).TakesValue() {
			return taken, nil
		} else if !hasValue && len(args) > 1 && args[1] != "--" {
			taken, value = args[:2], args[1]
		}
		if value == "" { // often a variable that is not set; going on with the default would be a surprise
			return nil, usage(command, "%s needs a value", typed)
		}
		return taken, nil
	}
	if command.Name == "run" || command.Name == "exec" {
		return nil, problem.New(problem.Usage, "%s has no flag %s; the nearest is --%s", command.Name, typed, config.Nearest(name, names)).
			Hint("see `aether %[1]s --help`; a command and its own flags go after --, as in `aether %[1]s -- ls -l`", command.Name)
	}
	return nil, usage(command, "%s has no flag %s; the nearest is --%s", command.Name, typed, config.Nearest(name, names))
}
