package testreport

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"aether/orchestrator/run"
)

// orderlyRunners report the tests of a file in the same order each time. Others may shuffle them,
// or run one file for several projects at once.
var orderlyRunners = []string{"bats", "mocha", "node --test", "prove", "tap", "unittest"}

// namesakes tells apart the tests that share a name.
type namesakes struct {
	session   int // counts the runners that have started
	isOrderly bool
	// sessions has, for each name, the one orderly session that has reported it, or else 0.
	sessions map[string]int
}

// begin says that the tests which follow are a runner's.
func (n *namesakes) begin(runner string) {
	n.session++
	n.isOrderly = slices.Contains(orderlyRunners, runner)
}

// see takes the name of a test.
func (n *namesakes) see(name string) {
	earlier, isKnown := n.sessions[name]
	switch {
	case isKnown && earlier != n.session:
		n.sessions[name] = 0
	case n.isOrderly:
		n.sessions[name] = n.session
	}
}

// sort puts tests in the order of their names. Among namesakes those that fail come first, so that adding
// another does not change their numbers; and each of those gets its Place.
func (n *namesakes) sort(tests []run.Test) {
	slices.SortStableFunc(tests, func(a, b run.Test) int { return cmp.Compare(a.Name, b.Name) })
	order := []run.Outcome{run.TestFailed, run.TestPassed, run.TestSkipped}
	for len(tests) > 0 {
		count := 1
		for count < len(tests) && tests[count].Name == tests[0].Name {
			count++
		}
		n.place(tests[:count])
		slices.SortStableFunc(tests[:count], func(a, b run.Test) int {
			return slices.Index(order, a.Outcome) - slices.Index(order, b.Outcome)
		})
		tests = tests[count:]
	}
}

// place takes all the tests of one name, as they were reported.
func (n *namesakes) place(tests []run.Test) {
	if !slices.ContainsFunc(tests, func(test run.Test) bool { return test.Outcome != run.TestFailed }) {
		return
	}
	for i, test := range tests {
		if test.Outcome != run.TestFailed {
			continue
		}
		tests[i].Place = run.Place{Name: test.Name, Count: len(tests)}
		if n.sessions[test.Name] != 0 {
			tests[i].Place.Index = i + 1
		}
	}
}

// numberDuplicates takes tests that are sorted by name. It passes over a number that is some test's own name.
func numberDuplicates(tests []run.Test) {
	taken := make(map[string]bool, len(tests))
	for _, test := range tests {
		taken[test.Name] = true
	}
	previous, number := "", 1
	for i, test := range tests {
		if test.Name != previous {
			previous, number = test.Name, 1
			continue
		}
		for taken[tests[i].Name] {
			number++
			tests[i].Name = fmt.Sprint(test.Name, duplicateMark, number)
		}
	}
}

// duplicateMark goes between a name and its number.
const duplicateMark = " ×"

// RunnersNames turns names from a Report into those that the runners know.
func RunnersNames(names []string) (known []string) {
	for _, name := range names {
		if at := strings.LastIndex(name, duplicateMark); at >= 0 {
			if _, err := strconv.Atoi(name[at+len(duplicateMark):]); err == nil {
				known = append(known, name[:at])
			}
		}
		known = append(known, name)
	}
	slices.Sort(known)
	return slices.Compact(known)
}
