// Package shell splits and quotes commands as a POSIX shell does. It runs nothing.
package shell

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"aether/internal/problem"
)

// maxWords bounds what braces can expand to.
const maxWords = 10_000

// Split splits a command as a shell would, and refuses whatever would need a shell to run.
// Assignments in front of the command come back as NAME=value.
func Split(text string) (args, env []string, err error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, nil, errors.New("the command is not UTF-8 text")
	}
	script, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, nil, fmt.Errorf("cannot split %q into words: %w", text, err)
	}
	if len(script.Stmts) == 0 {
		return nil, nil, errors.New("the command is empty")
	}
	call := plainCall(script)
	if call == nil {
		return nil, nil, problem.New(problem.Usage, "%q needs a shell, and no shell runs a check", text).
			Hint("ask for one: sh -c %s", Quote([]string{text}))
	}
	for _, assignment := range call.Assigns {
		value, err := expand.Literal(nil, assignment.Value)
		if err != nil {
			return nil, nil, err
		}
		env = append(env, assignment.Name.Value+"="+value)
	}
	// With no way to read folders, a wildcard stays as it is typed.
	for word, err := range expand.FieldsSeq(&expand.Config{}, call.Args...) {
		if err != nil {
			return nil, nil, err
		}
		args = append(args, word)
		if len(args) > maxWords {
			return nil, nil, fmt.Errorf("the command has more than %d words", maxWords)
		}
	}
	if len(args) == 0 {
		return nil, nil, errors.New("the command is empty")
	}
	return args, env, nil
}

// plainCall returns the script's one simple command, or nil if there is more to it.
func plainCall(script *syntax.File) *syntax.CallExpr {
	statement := script.Stmts[0]
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(script.Stmts) > 1 || len(call.Args) == 0 {
		return nil
	}
	if statement.Background || statement.Negated || len(statement.Redirs) > 0 {
		return nil
	}
	for node := range syntax.Preorder(call) {
		switch node.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst, *syntax.ArithmExp:
			return nil
		}
	}
	return call
}

// Quote returns words as one would type them into a shell.
func Quote(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// QuoteAll returns commands as one would type them, to run in turn until one fails.
func QuoteAll(commands [][]string) string {
	quoted := make([]string, len(commands))
	for i, words := range commands {
		quoted[i] = Quote(words)
	}
	return strings.Join(quoted, " && ")
}

func needsQuotes(r rune) bool { return r < utf8.RuneSelf && !strings.ContainsRune(plainCharacters, r) }

const plainCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,@%"

// LastCommand returns the last of the commands that QuoteAll has joined.
func LastCommand(commands string) string {
	const joint = " && "
	start, isQuoted := 0, false
	for i := 0; i < len(commands); i++ {
		switch {
		case commands[i] == '\'':
			isQuoted = !isQuoted
		case isQuoted:
		case commands[i] == '\\':
			i++
		case strings.HasPrefix(commands[i:], joint):
			start = i + len(joint)
		}
	}
	return commands[start:]
}

// NotFoundCode is what a shell, and so a sandbox, exits with if it does not have a command's program.
const NotFoundCode = 127
