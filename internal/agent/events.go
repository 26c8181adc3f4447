package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"aether/internal/config"
)

const (
	maxEventSize   = 16 << 20
	maxMessageSize = 16 << 10
	maxActionLines = 8
)

// Transcript turns a CLI's standard output into lines for people, and keeps what a run's record needs.
type Transcript struct {
	// Message is the last thing that the agent said. Failure is set if the CLI reported that it failed.
	Message, Failure string

	to      io.Writer
	root    string
	read    eventReader
	pending []byte
	printed []byte          // the start of all that a CLI without events has printed
	spoken  strings.Builder // a message that is still coming in pieces
}

// eventReader understands one CLI's events.
type eventReader func(*Transcript, node)

// NewTranscript returns a transcript that writes to a log, giving paths from root.
func (a Adapter) NewTranscript(log io.Writer, root string) *Transcript {
	return &Transcript{to: log, root: root + "/", read: a.events}
}

// Write never fails, since that would end the CLI.
func (t *Transcript) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		if rest = after; len(t.pending) < maxEventSize {
			t.pending = append(t.pending, line...)
		}
		if whole {
			t.endLine()
		}
	}
	return len(data), nil
}

// Close reads what is left.
func (t *Transcript) Close() {
	if len(t.pending) > 0 {
		t.endLine()
	}
	t.say("")
}

func (t *Transcript) endLine() {
	var event map[string]any
	switch line := t.pending; {
	case t.read != nil && json.Unmarshal(line, &event) == nil:
		t.read(t, node{event})
	case t.read != nil && len(line) >= maxEventSize:
		fmt.Fprintln(t.to, "(an event too large to show)")
	default:
		fmt.Fprintf(t.to, "%s\n", line)
		if t.read == nil && len(bytes.TrimSpace(line)) > 0 {
			t.Message = string(line[:min(len(line), maxMessageSize)])
		}
		if t.read == nil && len(t.printed) < maxEventSize {
			t.printed = append(append(t.printed, line...), '\n')
		}
	}
	t.pending = t.pending[:0]
}

// Answer returns the last message, or all that was printed if the CLI has no events.
func (t *Transcript) Answer() string { return cmp.Or(string(t.printed), t.Message) }

// say shows the message that has been coming in pieces, and then text.
func (t *Transcript) say(text string) {
	for _, message := range []string{t.spoken.String(), text} {
		if message = strings.TrimSpace(message); message != "" {
			fmt.Fprintln(t.to, message)
			t.Message = message[:min(len(message), maxMessageSize)]
		}
	}
	t.spoken.Reset()
}

func (t *Transcript) act(verb, subject string) {
	t.say("")
	lines := strings.Split(strings.TrimSpace(strings.TrimPrefix(subject, t.root)), "\n")
	if len(lines) > maxActionLines {
		lines = append(lines[:maxActionLines-1], fmt.Sprintf("… %d more lines", len(lines)-maxActionLines+1))
	}
	fmt.Fprintln(t.to, strings.TrimSpace(verb+" "+strings.Join(lines, "\n  ")))
}

// use shows a tool call by its most telling argument.
func (t *Transcript) use(tool string, input node) {
	if command := input.text("command"); command != "" {
		t.act("$", command)
		return
	}
	t.act("→ "+strings.ToLower(tool), cmp.Or(input.text("file_path"), input.text("filePath"), input.text("pattern"),
		input.text("path"), input.text("dir_path"), input.text("skill"), input.text("name"), input.text("description")))
}

func (t *Transcript) fail(reason string) {
	t.Failure = fmt.Sprintf("%.500s", cmp.Or(strings.TrimSpace(reason), "it gave no reason"))
	t.act("!", t.Failure)
}

// node is part of an event. What is missing, or of another type, reads as empty.
type node struct{ value any }

func (n node) at(path ...string) node {
	for _, name := range path {
		members, _ := n.value.(map[string]any)
		n = node{members[name]}
	}
	return n
}

func (n node) text(path ...string) string {
	text, _ := n.at(path...).value.(string)
	return text
}

func (n node) list(path ...string) (nodes []node) {
	items, _ := n.at(path...).value.([]any)
	for _, item := range items {
		nodes = append(nodes, node{item})
	}
	return nodes
}

func claudeEvents(t *Transcript, event node) {
	switch event.text("type") {
	case "assistant":
		for _, block := range event.list("message", "content") {
			if block.text("type") == "tool_use" {
				t.use(block.text("name"), block.at("input"))
			} else if event.text("error") == "" { // else the result repeats it
				t.say(block.text("text"))
			}
		}
	case "result":
		if event.at("is_error").value == true { // its subtype is "success" even then
			t.fail(cmp.Or(event.text("result"), event.text("subtype")))
		}
	}
}

func codexEvents(t *Transcript, event node) {
	item := event.at("item")
	switch event.text("type") + " " + item.text("type") {
	case "item.completed agent_message":
		t.say(item.text("text"))
	case "item.started command_execution":
		t.act("$", unwrapShell(item.text("command")))
	case "item.completed file_change":
		for _, change := range item.list("changes") {
			t.act("→ "+change.text("kind"), change.text("path"))
		}
	case "error ":
		t.act("!", event.text("message")) // it may yet retry
	case "turn.failed ":
		t.fail(event.text("error", "message"))
	}
}

// unwrapShell returns the script of `bash -lc SCRIPT`.
func unwrapShell(command string) string {
	if args, _, err := config.SplitWords(command); err == nil && len(args) == 3 && (args[1] == "-lc" || args[1] == "-c") {
		return args[2]
	}
	return command
}

func geminiEvents(t *Transcript, event node) {
	switch event.text("type") {
	case "message":
		if event.text("role") == "assistant" && t.spoken.Len() < maxEventSize {
			t.spoken.WriteString(event.text("content"))
		}
	case "tool_use":
		t.use(event.text("tool_name"), event.at("parameters"))
	case "error":
		t.act("!", event.text("message"))
	case "result":
		if event.text("status") != "success" {
			t.fail(event.text("error", "message"))
		}
	}
}

func opencodeEvents(t *Transcript, event node) {
	switch event.text("type") {
	case "text":
		t.say(event.text("part", "text"))
	case "tool_use":
		t.use(event.text("part", "tool"), event.at("part", "state", "input"))
	case "error":
		t.fail(cmp.Or(event.text("error", "data", "message"), event.text("error", "name")))
	}
}
