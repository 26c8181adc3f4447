package docker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"
	"golang.org/x/sync/errgroup"

	"aether/internal/files"
	"aether/sandbox"
	"aether/sandbox/internal/oci"
)

// Remove implements sandbox.Backend.
func (b *Backend) Remove(ctx context.Context, dir string) error {
	engine, err := b.learn(ctx)
	if err != nil {
		return err
	}
	err = b.removeKept(ctx, dir)
	if engine.bindsMounts() {
		err = errors.Join(err, b.removeBound(ctx, dir))
	}
	return err
}

func (b *Backend) removeBound(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	name := oci.Name(dir)
	var err error
	if os.Geteuid() != 0 {
		err = b.emptyWorkFolders(ctx, name)
	}
	if err == nil {
		err = b.forceRemove(ctx, name)
	}
	if errdefs.IsNotFound(err) { // one that was removed by hand, or never finished, has left its volumes
		err = b.removeVolumes(ctx, boundLabels(dir))
	} else if err != nil {
		err = fmt.Errorf("remove the container %s: %w", name, err)
	}
	if err == nil {
		err = sandbox.EndLease(dir)
	}
	return errors.Join(err, sandbox.AwaitEnd(ctx, dir))
}

func (b *Backend) removeKept(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var containers errgroup.Group
	for _, name := range []string{b.owner.name(dir), b.owner.keeperName(dir)} {
		containers.Go(func() error { return b.removeContainer(ctx, name) })
	}
	if err := containers.Wait(); err != nil {
		return err
	}
	return errors.Join(b.removeVolumes(ctx, b.owner.labelsFor(dir)), sandbox.AwaitEnd(ctx, dir))
}

func (b *Backend) removeContainer(ctx context.Context, name string) error {
	if err := b.forceRemove(ctx, name); err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("remove the container %s from %s: %w", name, b, rootCause(err))
	}
	return nil
}

// forceRemove removes a container. It tries again, as an engine may refuse while that is ending by itself.
func (b *Backend) forceRemove(ctx context.Context, name string) error {
	const tries = 5
	for try := 1; ; try++ {
		err := b.client.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
		if err == nil || errdefs.IsNotFound(err) || try == tries || client.IsErrConnectionFailed(err) || ctx.Err() != nil {
			return err
		}
		time.Sleep(time.Duration(try) * 100 * time.Millisecond)
	}
}

func (b *Backend) removeVolumes(ctx context.Context, labels map[string]string) error {
	found, err := b.client.VolumeList(ctx, volume.ListOptions{Filters: labelled(labels)})
	for _, left := range found.Volumes {
		if hasLabels(left.Labels, labels) {
			err = errors.Join(err, b.client.VolumeRemove(ctx, left.Name, true))
		}
	}
	return err
}

// labelled asks for what has all of some labels. Podman 4 lists the volumes that have any, so check with hasLabels.
func labelled(labels map[string]string) filters.Args {
	wanted := filters.NewArgs()
	for name, value := range labels {
		wanted.Add("label", name+"="+value)
	}
	return wanted
}

func hasLabels(has, wanted map[string]string) bool {
	for name, value := range wanted {
		if has[name] != value {
			return false
		}
	}
	return true
}

// Held implements sandbox.Backend. It leaves out the sandboxes of other machines, and those that others' keepers serve.
func (b *Backend) Held(ctx context.Context) ([]string, error) {
	engine, err := b.learn(ctx)
	if err != nil {
		return nil, err
	}
	dirs, err := b.valuesOf(ctx, sandboxLabel, ownerLabel+"="+string(b.owner))
	if err == nil && engine.bindsMounts() {
		var bound []string
		bound, err = b.valuesOf(ctx, dirLabel, dirLabel)
		dirs = append(dirs, bound...)
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" })
	return slices.Compact(slices.Sorted(slices.Values(dirs))), err
}

// valuesOf returns a label of each container and volume that passes a filter on labels.
func (b *Backend) valuesOf(ctx context.Context, label, filter string) (values []string, err error) {
	ours := filters.NewArgs(filters.Arg("label", filter))
	containers, err := b.client.ContainerList(ctx, container.ListOptions{All: true, Filters: ours})
	if err != nil {
		return nil, err
	}
	for _, found := range containers {
		values = append(values, found.Labels[label])
	}
	volumes, err := b.client.VolumeList(ctx, volume.ListOptions{Filters: ours})
	for _, found := range volumes.Volumes {
		values = append(values, found.Labels[label])
	}
	return values, err
}

// emptyWorkFolders lets an ordinary user delete the overlays' work folders. After a deletion in an
// overlay the kernel leaves a file of root's there, which only the next mount clears.
func (b *Backend) emptyWorkFolders(ctx context.Context, name string) error {
	// The container may have ended already; if anything worse is wrong, the next call says so.
	_ = b.client.ContainerKill(ctx, name, "KILL")
	ended, failed := b.client.ContainerWait(ctx, name, container.WaitConditionNotRunning)
	select {
	case <-ended:
	case err := <-failed:
		return err
	}
	inspected, err := b.client.ContainerInspect(ctx, name)
	if err != nil {
		return err
	}
	for _, m := range inspected.HostConfig.Mounts {
		if m.Type != mount.TypeVolume {
			continue
		}
		if inner := m.VolumeOptions.Labels[workLabel] + "/work"; files.RemoveAll(inner) != nil {
			// Looking into a stopped container mounts its volumes, and unmounts them again.
			_, _ = b.client.ContainerStatPath(ctx, name, "/")
			return nil
		}
	}
	return nil
}
