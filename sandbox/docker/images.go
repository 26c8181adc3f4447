package docker

import (
	"context"
	"io"
)

// ImageID returns the id of the image that the engine has under a name.
func (b *Backend) ImageID(ctx context.Context, name string) (string, error) {
	found, err := b.client.ImageInspect(ctx, name)
	return found.ID, rootCause(err)
}

// SaveImage returns an image of the engine's, as `docker save` writes it.
func (b *Backend) SaveImage(ctx context.Context, name string) (io.ReadCloser, error) {
	return b.client.ImageSave(ctx, []string{name})
}
