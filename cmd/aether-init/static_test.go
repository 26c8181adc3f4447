package main

import (
	"os"
	"os/exec"
	"testing"
)

// An image may have another C library, or none.
func TestItIsStaticEvenWithCgoAtHand(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "-f", "{{if .CgoFiles}}{{.ImportPath}}{{end}}", ".")
	list.Env = append(os.Environ(), "CGO_ENABLED=1")
	if output, err := list.CombinedOutput(); err != nil || len(output) > 0 {
		t.Errorf("these use cgo: %s (%v)", output, err)
	}
}
