package testenv

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Tar returns an archive of entries: "folder/", "file=content", "program<host path", "symlink->target" or "link=>target".
func Tar(t testing.TB, entries ...string) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, entry := range entries {
		header, content := &tar.Header{Name: entry, Mode: 0o4755, Typeflag: tar.TypeReg}, ""
		if name, target, ok := strings.Cut(entry, "->"); ok {
			header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeSymlink
		} else if name, target, ok := strings.Cut(entry, "=>"); ok {
			header.Name, header.Linkname, header.Typeflag = name, target, tar.TypeLink
		} else if name, text, ok := strings.Cut(entry, "="); ok {
			header.Name, content = name, text
		} else if name, source, ok := strings.Cut(entry, "<"); ok {
			program, err := os.ReadFile(source)
			Must(t, err)
			header.Name, content = name, string(program)
		} else if strings.HasSuffix(entry, "/") {
			header.Typeflag, header.Mode = tar.TypeDir, 0o500
		}
		header.Size = int64(len(content))
		Must(t, writer.WriteHeader(header))
		_, err := io.WriteString(writer, content)
		Must(t, err)
	}
	Must(t, writer.Close())
	return archive.Bytes()
}

// Image returns an OCI image for this machine, with a layer for each list of entries as Tar takes them.
func Image(t testing.TB, config v1.Config, layers ...[]string) v1.Image {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"}})
	Must(t, err)
	for _, entries := range layers {
		archive := Tar(t, entries...)
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil })
		Must(t, err)
		image, err = mutate.AppendLayers(image, layer)
		Must(t, err)
	}
	return image
}
