package orchestrator

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"aether/internal/config"
	"aether/internal/files"
	"aether/internal/problem"
)

// Draft is a repository's first aether.toml.
type Draft = config.Draft

// Draft returns what aether detects in the repository around dir.
func (o *Orchestrator) Draft(ctx context.Context, dir string) (Draft, error) {
	place, err := o.locateProject(dir)
	if err != nil {
		return Draft{}, err
	}
	j, err := o.newJob(ctx, config.Place{Root: place.Root})
	if err != nil {
		return Draft{}, err
	}
	defer j.close(ctx)
	user, err := o.readUserSettings()
	if err != nil {
		return Draft{}, err
	}
	j.settings = config.Resolve(user, config.File{})
	if j.baseline, err = j.snapshotWorkingTree(ctx); err != nil {
		return Draft{}, err
	}
	project := j.projectOf(ctx, j.baseline.Tree)
	found, err := project.Detect(true)
	return Draft{Checks: found.Checks, Setup: found.Setup, UseSetup: found.LacksDependencies, Image: project.DevContainerImage(), Exists: j.baseline.File(config.FileName) != nil}, err
}

// Init writes a draft as the aether.toml of the repository around dir, and trusts it. It returns what that allows.
func (o *Orchestrator) Init(ctx context.Context, dir string, draft Draft) (path string, widenings []string, err error) {
	place, err := o.locateProject(dir)
	if err != nil {
		return "", nil, err
	}
	path, text := filepath.Join(place.Root, config.FileName), draft.Text()
	// What is trusted is the text itself, whatever becomes of the file.
	repository, err := config.ReadRepository(config.FileName, strings.NewReader(text), nil)
	if err != nil {
		return "", nil, err
	}
	user, err := o.readUserSettings()
	if err != nil {
		return "", nil, err
	}
	if err := files.WriteNew(path, []byte(text)); errors.Is(err, os.ErrExist) {
		return "", nil, problem.New(problem.Usage, "%s exists already", path).Hint("`aether init --dry-run` prints what would be written")
	} else if err != nil {
		return "", nil, err
	}
	widening := config.Widenings(user, repository)
	return path, widening.Lines, o.requireTrust(ctx, place.Root, widening, Request{AskTrust: func([]string) bool { return true }})
}
