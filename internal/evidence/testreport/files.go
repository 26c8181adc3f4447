package testreport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"aether/internal/evidence/testreport/protocol"
	"aether/internal/files"
	"aether/internal/pattern"
	"aether/orchestrator/run"
)

// These say that a file is no report at all. A pattern may match such files beside the reports.
var (
	errEmpty         = errors.New("it is empty")
	errUnknownFormat = errors.New("it is neither JUnit XML nor TAP")
)

// ReadNamedFiles takes the report and the coverage file that a check names. Call it after the other Read methods:
// a named report stands in place of what those have learnt of tests.
func (c *Collector) ReadNamedFiles(w Worktree, check run.Check) error {
	if check.Report == "" && check.Coverage == "" {
		return nil
	}
	folder, err := files.OpenFolder(w.Written)
	if err != nil {
		return err
	}
	defer folder.Close()
	find := func(name string) ([]string, error) {
		return w.find(pattern.Set{path.Join(pattern.Literal(check.Dir), name)})
	}
	if check.Report != "" {
		found, err := find(check.Report)
		c.readNamedReport(folder, check.Report, found, w.Root)
		if err != nil {
			c.fail(check.Report, err.Error())
		}
	}
	if check.Coverage != "" && len(c.measured) > 0 {
		found, _ := find(check.Coverage) // what is not found is not measured
		for _, file := range found {
			c.readCoverage(folder, file, w, check.Dir)
		}
	}
	return nil
}

func (c *Collector) readNamedReport(folder *files.Folder, name string, found []string, root string) {
	ofHooks := c.report.Errors
	c.report, c.hasReport = run.Report{}, false
	missing := run.ReportError{Name: name, Message: "the check names this as its report, and did not write it"}
	for _, file := range found {
		err := c.readFile(folder, file, func(from io.Reader) error { return c.parseReport(from, root) })
		switch {
		case errors.Is(err, errEmpty), errors.Is(err, errUnknownFormat):
			missing = run.ReportError{Name: file, Message: "the report cannot be read: " + err.Error()}
		case err != nil:
			c.fail(file, "the report cannot be read: "+err.Error())
		}
	}
	if c.hasReport {
		return
	}
	c.missing = &missing
	for _, failure := range ofHooks { // these may say why
		c.fail(failure.Name, failure.Message)
	}
}

// RequireNamedReport makes it an error if the report that a check names is missing. It is for a check that has
// exited with 0. One that failed before it wrote its report has none, so that its own output shows the cause.
func (c *Collector) RequireNamedReport() {
	if c.missing != nil {
		c.fail(c.missing.Name, c.missing.Message)
	}
}

// ReadRunnersFiles takes the JUnit files that a runner writes to the worktree of its own accord.
// It passes over the tests that the request leaves out, since such a runner may have run them anyway.
func (c *Collector) ReadRunnersFiles(w Worktree, runner string, reports, except pattern.Set, request protocol.Request) error {
	folder, err := files.OpenFolder(w.Written)
	if err != nil {
		return err
	}
	defer folder.Close()
	found, err := w.find(reports)
	if err != nil {
		c.fail(runner, err.Error())
	}
	only, skip := slices.Sorted(slices.Values(request.Only)), slices.Sorted(slices.Values(request.Skip))
	add := func(event protocol.Event) {
		_, isChosen := slices.BinarySearch(only, shortName(event.Name))
		_, isSkipped := slices.BinarySearch(skip, shortName(event.Name))
		if event.Kind != protocol.Test || !isSkipped && (isChosen || len(only) == 0) {
			c.add(event)
		}
	}
	for _, file := range slices.DeleteFunc(found, except.Match) {
		c.namesakes.begin(runner)
		err := c.readFile(folder, file, func(from io.Reader) error { return parseJUnit(files.Text(from), w.Root, add) })
		switch {
		case err == nil:
			c.add(protocol.Event{Kind: protocol.Start, Runner: runner})
		case !errors.Is(err, errUnknownFormat):
			c.fail(file, "the report cannot be read: "+err.Error())
		}
	}
	return nil
}

// parseReport reads JUnit XML or TAP.
func (c *Collector) parseReport(from io.Reader, root string) error {
	text, isXML, err := sniff(from)
	if err != nil {
		return err
	}
	format, parse := "tap", parseTAP
	if isXML {
		format, parse = "junit", parseJUnit
	}
	c.namesakes.begin(format)
	if err := parse(text, root, c.add); err != nil {
		return err
	}
	c.add(protocol.Event{Kind: protocol.Start, Runner: format}) // only now is it known to be a report
	return nil
}

// sniff returns a file's text without a byte order mark, and says whether that is XML.
func sniff(from io.Reader) (text io.Reader, isXML bool, err error) {
	buffered := bufio.NewReader(files.Text(from))
	start, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, fmt.Errorf("read it: %w", err)
	}
	start = bytes.TrimSpace(start)
	if len(start) == 0 && err != nil {
		return nil, false, errEmpty
	}
	return buffered, bytes.HasPrefix(start, []byte("<")), nil
}
