package orchestrator

import (
	"context"
	"path"

	"golang.org/x/sync/errgroup"

	"aether/internal/supply"
	"aether/internal/toolchain"
	"aether/internal/tree"
)

// stock is the dependencies for one tree, ready to be mounted.
type stock struct {
	toolchain.Dependencies
	supplies []*supply.Ready
}

// baselineStock returns the baseline's dependencies, after setting them up if the settings say how.
func (j *job) baselineStock(ctx context.Context) (_ *stock, err error) {
	if j.stock == nil {
		j.stock, err = j.stockFor(ctx, j.baseline.Tree)
	}
	return j.stock, err
}

func (j *job) stockFor(ctx context.Context, t *tree.Tree) (_ *stock, err error) {
	installed := ""
	if j.settings.Setup.Run != nil {
		if installed, err = j.setUp(ctx, t); err != nil {
			return nil, err
		}
	}
	s := &stock{}
	if s.Dependencies, err = j.projectOf(ctx, j.baseline.Tree).Dependencies(installed, j.projectOf(ctx, t)); err != nil {
		return nil, err
	}
	prepared := make([]*supply.Ready, len(s.Supplies))
	var group errgroup.Group
	group.SetLimit(8)
	for i, wanted := range s.Supplies {
		group.Go(func() (err error) {
			prepared[i], err = j.prepareSupply(wanted)
			return err
		})
	}
	err = group.Wait()
	for _, ready := range prepared {
		if ready != nil {
			s.supplies = append(s.supplies, ready)
			j.onClose(ready.Close)
		}
	}
	return s, err
}

// prepareSupply returns nil for one that the user hides whole.
func (j *job) prepareSupply(wanted supply.Supply) (*supply.Ready, error) {
	if top, isInside := j.inWorktree(wanted.Target); isInside && len(j.settings.Hide) > 0 {
		hides := func(inner string) bool {
			return j.settings.Hide.MatchAnyCase(path.Join(top, inner)) && !j.settings.Public.Match(path.Join(top, inner))
		}
		if hides(".") {
			return nil, nil
		} else if err := wanted.Hide(hides); err != nil {
			return nil, err
		}
	}
	return wanted.Prepare(j.project().path(dependenciesFolder))
}
