package verify

import (
	"testing"

	"aether/orchestrator/run"
)

func TestASubtestWhoseDescriptionVariesIsKnownByItsPlace(t *testing.T) {
	old := failure{Subtests: []run.Subtest{{Index: 2, Digest: "a"}}}
	for _, c := range []struct {
		now             run.Subtest
		isEdited, isNew bool
	}{
		{now: run.Subtest{Index: 2, Digest: "b"}},
		{now: run.Subtest{Index: 3, Digest: "b"}, isNew: true},
		{now: run.Subtest{Index: 2, Digest: "b"}, isEdited: true, isNew: true},
		{now: run.Subtest{Index: 3, Digest: "a"}, isEdited: true},
	} {
		if got := old.lacksAnyOf([]run.Subtest{c.now}, c.isEdited); got != c.isNew {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
