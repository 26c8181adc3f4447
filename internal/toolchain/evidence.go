package toolchain

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	"aether/internal/lazy"
)

// runner is how to tell from a test runner's output whether it ran any test.
type runner struct {
	some func(line []byte) bool
	// none, if set, is for a command that may be anything: only such a line says that it ran no test.
	none *regexp.Regexp
	// noneCode is the exit code with which it says so, if that is not 0.
	noneCode int
}

func matching(pattern string) func([]byte) bool { return regexp.MustCompile(pattern).Match }

// runners are by the name that a detected check has as its Runner.
var runners = sync.OnceValue(func() map[string]runner {
	goPackage, tap := matching(`^ok +\t`), matching(`^\s*ok \d`)
	counted := matching(`\b[1-9]\d* (passing|passed|pass\b|specs?, |tests? passed)|^\s*(#|ℹ) pass +[1-9]|\bPassed: +[1-9]`)
	surefire := regexp.MustCompile(`Tests run: (\d+), Failures: \d+, Errors: \d+, Skipped: (\d+)`)
	return map[string]runner{
		"go":       {some: func(line []byte) bool { return goPackage(line) && !bytes.Contains(line, []byte("[no tests to run]")) }},
		"cargo":    {some: matching(`^test result: \w+\. [1-9]`)},
		"pytest":   {some: matching(`\b[1-9]\d* passed\b|(^|\s)[sx]*\.[.sx]* +\[ *\d+%\]$`), noneCode: 5},
		"unittest": {some: matching(`^[sx]*\.[.sx]*$|^OK$`), noneCode: 5},
		"ctest":    {some: matching(`Test +#\d+: .* Passed `)},
		"gradle":   {some: matching(`^(> Task )?(:[\w.-]+)*:(test|\w+Test)$`)},
		"maven": {some: func(line []byte) bool {
			counts := surefire.FindSubmatch(line)
			return counts != nil && !bytes.Equal(counts[1], counts[2])
		}},
		"script": {
			some: func(line []byte) bool {
				return counted(line) || tap(line) && !bytes.Contains(bytes.ToLower(line), []byte("# skip"))
			},
			none: regexp.MustCompile(`\b0 (passing|specs|tests? passed)|No tests? (files )?found|^(#|ℹ) (tests|pass) +0\b|^1\.\.0\b|` +
				`^\s*Tests:? +\d+ (skipped|todo)|Nothing to be done for .(test|check).|.(test|check). is up to date`),
		},
	}
})

var colourCode = lazy.Regexp("\x1b\\[[0-9;]*m")

// Witness reads a check's output, to tell whether it ran any test.
type Witness struct {
	runner           runner
	line             []byte
	sawSome, sawNone bool
}

// NewWitness returns a witness for a check's Runner. For any other check it never doubts.
func NewWitness(name string) *Witness {
	if name == "" {
		return &Witness{sawSome: true}
	}
	runner, known := runners()[name]
	return &Witness{runner: runner, sawSome: !known}
}

// Write takes more of the output.
func (w *Witness) Write(data []byte) (int, error) {
	const longestLine = 4 << 10
	for part := range bytes.Lines(data) {
		if w.sawSome {
			break
		}
		if w.line = append(w.line, part[:min(len(part), max(longestLine-len(w.line), 0))]...); part[len(part)-1] == '\n' {
			w.endLine()
		}
	}
	return len(data), nil
}

var ranZero = []byte("Ran 0 tests")

func (w *Witness) endLine() {
	line := bytes.TrimRight(colourCode().ReplaceAll(w.line, nil), " \r\n")
	w.sawNone = w.sawNone || bytes.HasPrefix(line, ranZero) || w.runner.none != nil && w.runner.none.Match(line)
	// Before Python 3.12, unittest says OK after no tests too.
	w.sawSome, w.line = w.runner.some(line) && (!w.sawNone || !slices.Equal(line, []byte("OK"))), w.line[:0]
}

// RanNoTest reports whether a check that has ended with this code found nothing wrong only because it tested nothing.
func (w *Witness) RanNoTest(code int) bool {
	if !w.sawSome {
		w.endLine()
	}
	return !w.sawSome && (code == 0 || code == w.runner.noneCode) && (w.runner.none == nil || w.sawNone)
}
