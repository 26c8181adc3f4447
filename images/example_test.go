package images_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"aether/images"
)

// An image is pulled and unpacked once, and can then be the root of any number of sandboxes.
func ExampleStore_Pull() {
	reference, stop := publish("PATH=/opt/tools/bin")
	defer stop()
	dir := must(os.MkdirTemp("", "images-"))
	defer os.RemoveAll(dir)

	store := images.Store{Dir: dir}
	image := must(store.Pull(context.Background(), reference, nil))
	defer image.Close()
	root := must(image.For(nil)) // the Image of a sandbox.Spec with no mounts

	fmt.Println(len(store.List()), "image, whose PATH is", root.Path())
	// Output: 1 image, whose PATH is /opt/tools/bin
}

// publish starts a registry on loopback that has one image.
func publish(env ...string) (reference string, stop func()) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	reference = strings.TrimPrefix(server.URL, "http://") + "/tools:1"
	image := must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: v1.Config{Env: env}}))
	must(0, remote.Write(must(name.ParseReference(reference)), image))
	return reference, server.Close
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
