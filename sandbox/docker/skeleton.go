package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/pkg/jsonmessage"

	"aether/sandbox"
)

// skeleton is an image's own files as an archive, which the engine keeps under a name made from its content.
type skeleton struct {
	archive   []byte
	reference string
}

func newSkeleton(from sandbox.Image) (skeleton, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, file := range from.Files {
		header := &tar.Header{Name: strings.TrimPrefix(file.Path, "/"), Mode: int64(file.Mode.Perm())}
		if file.Mode&fs.ModeSticky != 0 {
			header.Mode |= 0o1000
		}
		switch file.Mode.Type() {
		case fs.ModeDir:
			header.Typeflag = tar.TypeDir
		case fs.ModeSymlink:
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.Content
		default:
			header.Typeflag, header.Size = tar.TypeReg, int64(len(file.Content))
		}
		if err := writer.WriteHeader(header); err != nil {
			return skeleton{}, err
		}
		if _, err := io.WriteString(writer, file.Content[:header.Size]); err != nil {
			return skeleton{}, err
		}
	}
	err := writer.Close()
	sum := sha256.Sum256(archive.Bytes())
	return skeleton{archive.Bytes(), fmt.Sprintf("localhost/aether-host:%x", sum[:8])}, err
}

func (b *Backend) importSkeleton(ctx context.Context, s skeleton) error {
	source := image.ImportSource{Source: bytes.NewReader(s.archive), SourceName: "-"}
	progress, err := b.client.ImageImport(ctx, source, s.reference, image.ImportOptions{})
	if err == nil {
		defer progress.Close()
		err = jsonmessage.DisplayJSONMessagesStream(progress, io.Discard, 0, false, nil) // errors arrive in the stream
	}
	if err != nil {
		return fmt.Errorf("import the image %s: %w", s.reference, err)
	}
	return nil
}
