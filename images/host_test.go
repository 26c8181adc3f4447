package images

import (
	"slices"
	"testing"

	"aether/internal/testenv"
	"aether/sandbox"
)

func TestPrivatePathsAreCovered(t *testing.T) {
	dir := testenv.Dir(t)
	testenv.Shell(t, dir, "mkdir -p envs/mine envs/other etc; touch etc/npmrc etc/kept")
	image, err := Host(Tools{Shown: []string{dir + "/envs/mine", dir}, Private: []string{dir + "/envs", dir + "/etc/npmrc", t.TempDir()}})
	testenv.Must(t, err)
	want := []sandbox.Mount{
		{Source: dir, Target: dir}, {Kind: sandbox.Memory, Target: dir + "/envs"}, {Source: dir + "/envs/mine", Target: dir + "/envs/mine"},
		{Kind: sandbox.Memory, Target: dir + "/etc"}, {Source: dir + "/etc/kept", Target: dir + "/etc/kept"},
	}
	if got := image.Mounts[len(image.Mounts)-len(want):]; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
