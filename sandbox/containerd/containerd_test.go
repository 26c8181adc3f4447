package containerd

import (
	"context"
	"testing"

	"github.com/containerd/errdefs"

	"aether/internal/testenv"
	"aether/sandbox/internal/oci"
	"aether/sandbox/sandboxtest"
)

func TestContainerd(t *testing.T) {
	backend, err := New(Address(), testenv.Program(t, "aether-init"))
	if err != nil {
		testenv.Skip(t, "%v", err)
	}
	sandboxtest.Run(t, sandboxtest.Subject{Backend: backend, Leftovers: func(_ *testing.T, dir string) []string {
		if _, err := backend.client.LoadContainer(context.Background(), oci.Name(dir)); !errdefs.IsNotFound(err) {
			return []string{oci.Name(dir)}
		}
		return nil
	}})
}
