package gotest

import (
	"maps"
	"slices"

	"aether/internal/evidence/testreport/protocol"
	"aether/internal/lazy"
)

// logEntry matches the start of what t.Error or t.Log writes. The two look the same.
var logEntry = lazy.Regexp(`(?m)^\s*\S+\.go:\d+: `)

// reporter writes the session of one package.
type reporter struct {
	write func(protocol.Event)
	pkg   string
	only  map[string]bool // if it has any, no other test is reported
	// isRepeated says that each test runs several times. It is reported once, at the end, and any failure counts.
	isRepeated bool
	held       map[string]protocol.Event
	// omitsTestMain leaves it to another shard to report a TestMain that runs no test.
	omitsTestMain bool

	hasTest, hasFailure bool
}

func newReporter(write func(protocol.Event), pkg string, only map[string]bool) *reporter {
	write(protocol.Event{Kind: protocol.Start, Runner: runnerTitle})
	return &reporter{write: write, pkg: pkg, only: only, held: map[string]protocol.Event{}}
}

func (r *reporter) test(t *test, message string) {
	r.hasTest = true
	r.hasFailure = r.hasFailure || t.outcome == protocol.Failed
	name := stableName(t.name)
	event := protocol.Event{
		Kind:         protocol.Test,
		Name:         r.pkg + "::" + name,
		Outcome:      t.outcome,
		Message:      message,
		Milliseconds: float64(t.duration.Milliseconds()),
	}
	if t.outcome == protocol.Failed {
		event.Logged = len(logEntry().FindAllStringIndex(t.logs.String(), -1))
	}
	switch {
	case len(r.only) > 0 && !r.only[name], r.omitsTestMain && name == "TestMain":
	case !r.isRepeated:
		r.write(event)
	case r.held[t.name].Outcome != protocol.Failed:
		r.held[t.name] = event
	}
}

// fail reports a failure that is no test's.
func (r *reporter) fail(message string) {
	r.write(protocol.Event{Kind: protocol.Error, Name: r.pkg, Message: message})
}

func (r *reporter) end() {
	for _, name := range slices.Sorted(maps.Keys(r.held)) {
		r.write(r.held[name])
	}
	r.write(protocol.Event{Kind: protocol.End})
}
