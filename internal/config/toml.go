package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"aether/internal/lazy"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"aether/internal/problem"
	"aether/internal/tomlfile"
)

// value is one value of a TOML file. It knows its line, so that every error can give it.
type value struct {
	file  string
	lines map[string]int
	path  []string
	raw   any
}

func parseTOML(file string, text []byte) (value, error) {
	var top map[string]any
	err := tomlfile.Decode(text, &top)
	if limit, ok := errors.AsType[*tomlfile.LimitError](err); ok {
		return value{}, problem.New(problem.Usage, "%s:%d: %s", file, limit.Line, limit.Reason).
			Hint("no setting needs that much; shorten it, or take it out")
	}
	if err != nil {
		where := file
		hint := `quotes must be "straight", spaces plain (not no-break ones), and the file saved as UTF-8`
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			where = fmt.Sprintf("%s:%d", file, line)
			hint = cmp.Or(syntaxHint(strings.Split(string(text), "\n")[line-1], err), hint)
		}
		return value{}, problem.New(problem.Usage, "%s: %.300s", where, strings.TrimPrefix(err.Error(), "toml: ")).
			Hint("%s", hint)
	}
	return value{file: file, lines: keyLines(text), raw: top}, nil
}

var bareValue = lazy.Regexp(`^[^=#]+=\s*[A-Za-z./~]`)

// syntaxHint returns advice for the usual mistakes in a line that is plain ASCII, or "".
func syntaxHint(line string, err error) string {
	switch {
	case strings.ContainsFunc(line, func(r rune) bool { return r > unicode.MaxASCII }):
		return ""
	case strings.HasPrefix(line, "```"):
		return "take out the lines of ``` that came with it"
	case strings.Contains(strings.TrimSuffix(line, "\r"), "\r"):
		return "its lines end in a bare CR; save it with LF or CRLF"
	case strings.Contains(err.Error(), "already"):
		return "a table or a key may be given only once"
	case strings.HasPrefix(strings.TrimSpace(line), "["):
		return `a name with : . / or a space goes in quotes: [checks."test:web"]`
	case bareValue().MatchString(line):
		return `text goes in quotes: run = "npm test"`
	}
	return ""
}

// keyLines gives the line on which each key is first written.
func keyLines(text []byte) map[string]int {
	lines := map[string]int{}
	var parser unstable.Parser
	parser.Reset(text)
	var table []string
	line, counted := 1, 0
	for parser.NextExpression() {
		expression := parser.Expression()
		var path []string
		if expression.Kind == unstable.KeyValue {
			path = slices.Clone(table)
		}
		for keys := expression.Key(); keys.Next(); {
			offset := int(keys.Node().Raw.Offset)
			line += strings.Count(string(text[counted:offset]), "\n")
			counted = offset
			path = append(path, string(keys.Node().Data))
			if key := strings.Join(path, "\x00"); lines[key] == 0 {
				lines[key] = line
			}
		}
		if expression.Kind != unstable.KeyValue {
			table = path
		}
	}
	return lines
}

// line returns the line on which the value's key is written. A key in an inline table gets the line of that table.
func (v value) line() int {
	for end := len(v.path); end > 0; end-- {
		if line, ok := v.lines[strings.Join(v.path[:end], "\x00")]; ok {
			return line
		}
	}
	return 1
}

func (v value) name() string { return v.path[len(v.path)-1] }

// with returns an item of this value, which has the same key and line.
func (v value) with(item any) value {
	v.raw = item
	return v
}

func (v value) errorf(format string, args ...any) *problem.Error {
	return problem.New(problem.Usage, "%s:%d: %s: %w",
		v.file, v.line(), strings.Join(v.path, "."), fmt.Errorf(format, args...))
}

// entries returns a table's values in the order in which they are written.
func (v value) entries() ([]value, error) {
	table, ok := v.raw.(map[string]any)
	if !ok {
		if v.name() == "env" {
			return nil, v.errorf("must be a table").Hint(`write env = {NAME = "value"}`)
		}
		return nil, v.errorf("must be a table").
			Hint("write it as [%s], or as [checks.NAME] for a check", strings.Join(v.path, "."))
	}
	var entries []value
	for _, key := range slices.Sorted(maps.Keys(table)) {
		path := append(slices.Clone(v.path), key)
		entries = append(entries, value{file: v.file, lines: v.lines, path: path, raw: table[key]})
	}
	slices.SortStableFunc(entries, func(a, b value) int { return a.line() - b.line() })
	return entries, nil
}

// keys says how to read each key that a table may have.
type keys map[string]func(value) error

func (k keys) read(table value) error {
	entries, err := table.entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		read, ok := k[entry.name()]
		if !ok {
			return unknownKey(entry, slices.Sorted(maps.Keys(k)))
		}
		if err := read(entry); err != nil {
			return err
		}
	}
	return nil
}

// one reads a string, or a number as its digits, through parse.
func one[T any](into *T, parse func(string) (T, error)) func(value) error {
	return func(v value) (err error) {
		switch v.raw.(type) {
		case string, int64, float64:
		default:
			return v.errorf("must be a string")
		}
		if *into, err = parse(fmt.Sprint(v.raw)); err != nil {
			return v.errorf("%w", err)
		}
		return nil
	}
}

// list reads a list of strings, or one that stands for a list, through parse. The result is never nil.
func list[S ~[]string](into *S, parse func(string) (string, error)) func(value) error {
	return func(v value) error {
		items, ok := v.raw.([]any)
		if !ok {
			items = []any{v.raw}
		}
		*into = make(S, len(items))
		for i, item := range items {
			if err := one(&(*into)[i], asIs)(v.with(item)); err != nil {
				return v.errorf("must be a string or a list of strings")
			}
			if err := one(&(*into)[i], parse)(v.with(item)); err != nil {
				return err
			}
		}
		return nil
	}
}

func asIs(text string) (string, error) { return text, nil }

func onOrOff(set func(on bool)) func(value) error {
	return func(v value) error {
		on, ok := v.raw.(bool)
		if !ok {
			return v.errorf("must be true or false")
		}
		set(on)
		return nil
	}
}
