package run

import (
	"slices"
	"testing"
)

func TestNoWorseGoesBackOnlyIfItFixesNothing(t *testing.T) {
	for fixed, want := range []bool{true, false} {
		r := &Run{TestTotals: &TestTotals{Effects: map[Effect]int{Fixed: fixed}}}
		if r.IsRepairable(NoWorse) != want {
			t.Errorf("with %d fixed, want %t", fixed, want)
		}
	}
}

func TestKnownFailuresNameATestOrItsCases(t *testing.T) {
	check := Check{KnownFailures: []string{"a.py::test_a", "TestB"}}
	for name, want := range map[string]bool{
		"a.py::test_a": true, "a.py::test_a[1]": true, "a.py::test_ab": false, "b/a.py::test_a": false,
		"pkg::TestB": true, "pkg::TestB/sub": true, "pkg::TestBig": false, "pkg::MyTestB": false,
		"pkg::TestBig::TestB": true, "TestB": true, "a.py::test_a[x::y]": true,
	} {
		if check.KnownAmong([]string{name})[name] != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestAKnownFailureThatNamesNoTestIsFound(t *testing.T) {
	check := Check{KnownFailures: []string{"old is broken", "is broken", "TestB"}}
	stray := check.KnownFailuresBeyond(slices.Values([]string{"a.js::old::is broken", "pkg::TestB/sub"}))
	equal(t, "stray", stray, []string{"old is broken"})
}

func TestATestIsKnownToFailWithItsSubtest(t *testing.T) {
	check := Check{KnownFailures: []string{"TestA/b/c"}}
	known := check.KnownAmong([]string{"x/y::TestA", "x/y::TestA/b", "x/y::TestA/b/c", "x/y::TestA/d"})
	equal(t, "known", known, map[string]bool{"x/y::TestA": true, "x/y::TestA/b": true, "x/y::TestA/b/c": true})
}
