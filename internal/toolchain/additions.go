package toolchain

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"aether/internal/toolchain/testdir"
)

// requirement is a package that a manifest or a lock file asks for.
type requirement struct {
	name   string // in its language's normal form
	label  string // as the user is shown it
	spec   string // the versions that will do, or where it comes from
	extras string // Python's, with commas between them
	marker string // Python's condition for needing it at all
	file   string // the manifest or lock file
	from   string // the folder from which it is looked for; "" if any copy will do
	locked bool
	// optional says that it may be absent, though not there in another version.
	optional bool
}

// presence says whether the checks have what a requirement asks for. A higher one is better.
type presence int

const (
	missing presence = iota
	unknown          // it is there, but nothing tells whether it is the right one
	present
)

// finder looks for a requirement among the installed packages.
type finder func(requirement) presence

// addition is a new or changed requirement.
type addition struct {
	requirement
	language string
	// before is the same requirement in the baseline, if its manifest has only moved.
	before *requirement
}

// Additions is what a change asks to have installed.
type Additions struct {
	baseline, candidate *Project
	all                 []addition
}

// Additions finds the requirements that a candidate's manifests have, and that the project's do not.
func (p *Project) Additions(candidate *Project) (Additions, error) {
	added := Additions{baseline: p, candidate: candidate}
	for _, l := range languages {
		manifests := l.packages.manifestsOf(candidate)
		isSame := func(file string) bool {
			old := p.Tree.File(file)
			return old != nil && old.ID == candidate.Tree.File(file).ID
		}
		if !slices.ContainsFunc(manifests, func(file string) bool { return !isSame(file) }) {
			continue
		}
		moved := l.packages.requirementsGone(p, candidate)
		for _, file := range manifests {
			// Any other manifest may take its versions from one that has changed.
			if isSame(file) && strings.Contains(path.Base(file), "lock") {
				continue
			}
			known := map[[4]string]bool{}
			for _, r := range l.packages.requirementsIn(p, file) {
				known[r.identity()] = true
			}
			for _, r := range l.packages.requirementsIn(candidate, file) {
				if known[r.identity()] {
					continue
				}
				r.file = file
				one := addition{requirement: r, language: l.name}
				if p.Tree.File(file) == nil {
					one.before = moved[r.identity()]
				}
				added.all = append(added.all, one)
			}
		}
	}
	return added, cmp.Or(p.err, candidate.err)
}

// requirementsGone returns, by identity, the requirements in those of the baseline's manifests that a candidate lacks.
func (rules packageRules) requirementsGone(baseline, candidate *Project) map[[4]string]*requirement {
	gone := map[[4]string]*requirement{}
	for _, file := range rules.manifestsOf(baseline) {
		if candidate.Tree.File(file) != nil {
			continue
		}
		for _, r := range rules.requirementsIn(baseline, file) {
			r.file = file
			gone[r.identity()] = &r
		}
	}
	return gone
}

// hasOnlyMoved reports whether the baseline asks for the same in another place, and the checks have lost nothing by that.
func (a addition) hasOnlyMoved(find finder) bool {
	return a.before != nil && (find == nil || find(a.requirement) >= find(*a.before))
}

// identity is what must differ for a requirement to be new.
func (r requirement) identity() [4]string {
	if r.locked { // its marker comes from the other entries
		return [4]string{r.name, r.spec}
	}
	return [4]string{r.name, r.spec, r.extras, r.marker}
}

// Packages are those that a change adds, each once, as "NAME VERSION" or as its manifest has it.
type Packages struct {
	Missing, Installed []string
	// Unnoticed says that the checks could pass without one of the missing ones.
	Unnoticed bool
}

// Among sorts the additions by whether checks with these dependencies have them.
// IsSetUp says that set-up has installed those for the candidate itself.
func (a Additions) Among(d Dependencies, isSetUp bool) (packages Packages, err error) {
	finders := map[string]finder{}
	for _, l := range languages {
		if l.packages.finder != nil {
			finders[l.name] = l.packages.finder(a.baseline, a.candidate, d)
		}
	}
	// A package is shown by the first of its requirements that is not met, and a lock file's is the more exact.
	slices.SortFunc(a.all, func(x, y addition) int {
		return cmp.Or(cmp.Compare(x.rank(), y.rank()), strings.Compare(x.label, y.label))
	})
	lacking, had := map[string]string{}, map[string]string{}
	for _, one := range a.all {
		key := one.language + " " + one.name
		find := finders[one.language]
		if one.hasOnlyMoved(find) {
			continue
		}
		// A package manager knows best which of a lock file's packages it needs, and what a tag or an address leads to.
		isMet := isSetUp
		if find != nil && (!isSetUp || !one.locked) {
			found := find(one.requirement)
			isMet = found == present || found == unknown && isSetUp
		}
		if isMet {
			had[key] = cmp.Or(had[key], one.label)
			continue
		}
		lacking[key] = cmp.Or(lacking[key], one.label)
		if find != nil && !testdir.HoldsInput(one.file) {
			packages.Unnoticed = true
		}
	}
	maps.DeleteFunc(had, func(key, _ string) bool { return lacking[key] != "" })
	packages.Missing = slices.Sorted(maps.Values(lacking))
	packages.Installed = slices.Sorted(maps.Values(had))
	return packages, a.candidate.err
}

func (r requirement) rank() int {
	if r.locked {
		return 0
	}
	return 1
}
