package main

import (
	"testing"

	"aether/internal/testenv"
)

func TestPythonLinesAreMeasuredThroughARelativeLink(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "/usr/bin/pytest")
	w := newWorld(t, "native", "mkdir lib src; ln -s ../src/m.py lib/m.py")
	w.write("src/m.py", "def n():\n    return 1\n", "test_m.py", "from lib import m\ndef test_n(): assert m.n()\n")
	r := w.json(0, "run", "--check-cmd", "/usr/bin/python3 -m pytest", "--", "sed", "-i", "s/1/2/", "src/m.py")
	if r.Coverage == nil || r.Coverage.ChangedLines != 1 || r.Coverage.RunLines != 1 {
		t.Errorf("the coverage is %+v, want one line that ran", r.Coverage)
	}
}
