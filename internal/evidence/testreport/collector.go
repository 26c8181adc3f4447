// Package testreport reads what a check says of its tests and of the lines that they ran.
// All of that is written by untrusted code, so it is bounded and parsed with care.
package testreport

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"aether/internal/evidence/testreport/protocol"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
)

// The bounds on one check's reports. Past any of the first three, the check fails.
const (
	maxBytes       = 256 << 20
	maxFiles       = 20_000
	maxTests       = 1_000_000
	maxLines       = 1 << 20
	maxErrors      = 100
	maxNameSize    = 1000
	maxMessageSize = 4000
)

// Collector joins the reports of all the runners in one check.
type Collector struct {
	report    run.Report
	hasReport bool
	missing   *run.ReportError // says that a named report was not written
	// measured has, for each file that is asked for, whether each of its lines ran; nil until a hook has looked out for it.
	measured  map[string]map[int]bool
	loaded    map[string]bool
	share     executor.Share
	namesakes namesakes
	budget    int64 // the bytes that may still be read
	kept      int   // the bytes in names, which can be more than were read
}

// NewCollector returns a Collector that keeps the lines of these files.
func NewCollector(measure []string) *Collector {
	c := &Collector{measured: map[string]map[int]bool{}, loaded: map[string]bool{}, budget: maxBytes}
	c.namesakes.sessions = map[string]int{}
	for _, path := range measure {
		c.measured[path] = nil
	}
	return c
}

// add takes one event, from a hook or from a parser.
func (c *Collector) add(event protocol.Event) {
	switch event.Kind {
	case protocol.Start:
		c.hasReport = true
		c.namesakes.begin(event.Runner)
		if runner := clip(event.Runner, 40); !slices.Contains(c.report.Runners, runner) && len(c.report.Runners) < maxErrors {
			c.report.Runners = append(c.report.Runners, runner)
		}
	case protocol.Test:
		c.addTest(event)
	case protocol.Error:
		c.fail(event.Name, event.Message)
	case protocol.End:
		c.report.NoTestCode = cmp.Or(event.NoTestCode, c.report.NoTestCode)
	case protocol.Measured:
		for _, path := range event.Paths {
			c.linesOf(path)
		}
	case protocol.Lines:
		c.addLines(event)
	case protocol.Unit:
		c.addUnit(event)
	case protocol.Unsplit:
		c.share.Obstacle = clip(event.Name, maxNameSize)
	}
}

func (c *Collector) addTest(event protocol.Event) {
	outcome := run.Outcome(event.Outcome)
	switch {
	case !slices.Contains([]run.Outcome{run.TestPassed, run.TestFailed, run.TestSkipped}, outcome) || event.Name == "":
		c.fail("the report", "it has a test with no name or no outcome")
	case len(c.report.Tests) == maxTests:
		c.fail("the report", fmt.Sprintf("it has more than %d tests", maxTests))
	case c.kept > maxBytes:
		c.fail("the report", fmt.Sprintf("its names are over the limit of %d MiB", maxBytes>>20))
	default:
		if outcome == run.TestPassed {
			event.Message = ""
		}
		c.hasReport = true
		c.kept += min(len(event.Name), maxNameSize)
		name := shortName(event.Name)
		c.namesakes.see(name)
		c.report.Tests = append(c.report.Tests, run.Test{
			Name:       name,
			Outcome:    outcome,
			Message:    clip(event.Message, maxMessageSize),
			DurationMS: int64(min(max(event.Milliseconds, 0), math.MaxInt32)),
			Subtests:   digestSubtests(event.Subtests),
			Logged:     event.Logged,
		})
	}
}

// digestSubtests keeps only a hash of each description, which may be long, or hold a credential.
func digestSubtests(reported []protocol.Subtest) (all []run.Subtest) {
	for _, one := range reported {
		subtest := run.Subtest{Index: one.Index}
		if one.Name != "" {
			subtest.Digest = fmt.Sprintf("%.8x", sha256.Sum256([]byte(one.Name)))
		}
		all = append(all, subtest)
	}
	return all
}

// fail records a failure that is no test's.
func (c *Collector) fail(name, message string) {
	c.hasReport = true
	failure := run.ReportError{Name: clip(name, maxNameSize), Message: clip(message, maxMessageSize)}
	if len(c.report.Errors) < maxErrors && !slices.Contains(c.report.Errors, failure) {
		c.report.Errors = append(c.report.Errors, failure)
	}
}

// linesOf returns nil for a file that was not asked for.
func (c *Collector) linesOf(path string) map[int]bool {
	lines, isWanted := c.measured[path]
	if isWanted && lines == nil {
		lines = map[int]bool{}
		c.measured[path] = lines
	}
	return lines
}

func (c *Collector) addLines(event protocol.Event) {
	lines := c.linesOf(event.Path)
	if lines == nil {
		return
	}
	c.loaded[event.Path] = true
	for i, line := range slices.Concat(event.Run, event.Missed) {
		if line > 0 && line <= maxLines {
			lines[line] = lines[line] || i < len(event.Run)
		}
	}
}

// Report returns the tests by name, or nil if no runner has reported. Tests that share a name are told apart by a number.
func (c *Collector) Report() *run.Report {
	if !c.hasReport {
		return nil
	}
	tests := slices.Clone(c.report.Tests)
	c.namesakes.sort(tests)
	numberDuplicates(tests)
	report := c.report
	report.Tests = tests
	slices.Sort(report.Runners)
	return &report
}

// Lines returns what is known of each file that was measured.
func (c *Collector) Lines() (all []executor.Lines) {
	for _, path := range slices.Sorted(maps.Keys(c.measured)) {
		lines := c.measured[path]
		if lines == nil {
			continue
		}
		file := executor.Lines{Path: path, Loaded: c.loaded[path]}
		for _, line := range slices.Sorted(maps.Keys(lines)) {
			if lines[line] {
				file.Run = append(file.Run, line)
			} else {
				file.Missed = append(file.Missed, line)
			}
		}
		all = append(all, file)
	}
	return all
}

// shortName keeps names that are too long apart by a hash.
func shortName(name string) string {
	if len(name) <= maxNameSize {
		return name
	}
	return fmt.Sprintf("%s… %.4x", strings.ToValidUTF8(name[:maxNameSize], ""), sha256.Sum256([]byte(name)))
}

// clip keeps the start and the end of a long text, in whole lines or words, so that no credential is cut in two.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	const blanks = " \t\r\n"
	head, tail := text[:size/2], text[len(text)-size/2:]
	head = head[:max(strings.LastIndexAny(head, blanks), 0)]
	if at := strings.IndexAny(tail, blanks); at >= 0 {
		return head + "\n…\n" + tail[at+1:]
	}
	return head + "\n…"
}
