package main

import (
	"strings"
	"testing"

	"aether/internal/testenv"
)

// catalogue makes a git repository of skills, one sound and the others not.
func (w *world) catalogue() string {
	testenv.Shell(w, w.dir, `git init -q catalogue; cd catalogue; echo 'The terms.' >LICENSE
		skill() { mkdir -p "$1"; printf -- '---\r\nname: %s\r\ndescription: >\r\n  %s\r\nlicense: MIT\r\n---\r\nFirst edition.\r\n' "$2" "$3" >"$1/SKILL.md"; }
		skill skills/tidy tidy 'Sweeps up after a change'; touch skills/tidy/NOTICE; mkdir skills/tidy/scripts; echo 'touch ran' >skills/tidy/scripts/run; chmod +x skills/tidy/scripts/run
		skill linked linked 'Has a link'; ln -s /etc/passwd linked/notes
		skill large large 'Is large'; truncate -s 11M large/data
		skill one/twin twin 'One of two'; skill two/twin twin 'Two of two'; skill bad ../../escape 'Has a path for a name'
		commit; git tag first`)
	return w.dir + "/catalogue"
}

func TestSkills(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "native", "")
	catalogue := w.catalogue()
	w.configure("[skills]\ncatalogues = '" + catalogue + "'\n" + scriptedAgent)
	w.serve()
	inHome := func(code int, script string) result { return w.expect(w.prompt(script+"; touch b"), code) }

	if found := w.aether(0, "skill", "search", "SWEEPS", "change").stdout; !strings.HasPrefix(found, "tidy ") || strings.Contains(found, "twin") {
		t.Errorf("found %q", found)
	}
	for name, said := range map[string]string{"linked": "is a link", "bad": "valid YAML", "large": "too large", "twin": "--path two/twin", "../../escape": "no catalogue has"} {
		w.expect(w.try("skill", "add", name), exitUsage, said)
	}
	w.expect(w.try("skill", "search", "--from", w.dir+"/missing"), exitUsage, "the catalogue")
	w.expect(w.try("skill", "search", "--from", "ext::sh -c true"), exitUsage, "not an https")
	w.aether(0, "skill", "add", "twin", "--path", "two/twin/")

	// A skill stays at the commit that it was taken from, and is off at first.
	testenv.Shell(t, catalogue, "sed -i s/First/Second/ skills/tidy/SKILL.md; commit")
	w.expect(w.try("skill", "add", "tidy", "--rev", "first"), 0, strings.TrimSpace(testenv.Shell(t, catalogue, "git rev-parse --short=12 first")))
	w.expect(w.try("skill", "add", "tidy"), exitUsage, "already")
	w.expect(w.try("skill", "show", "tidy"), 0, "tidy, disabled", "MIT", "LICENSE", "First edition.")
	inHome(0, "test ! -e ~/.agents/skills/tidy; ln -s /tmp ~/x")

	w.aether(0, "skill", "enable", "tidy")
	w.expect(w.try("skill", "ls"), 0, "enabled", "disabled")
	inHome(0, `(cd ~/.agents/skills; test "$(ls)" = tidy; grep -q First tidy/SKILL.md; grep -q terms tidy/LICENSE
		test -r tidy/scripts/run; test ! -x tidy/scripts/run; if touch tidy/SKILL.md; then exit 1; fi)`)
	w.sh("git init -q ../other")
	w.expect(w.try("-C", "../other", "skill", "show", "tidy"), exitUsage, "no skill")

	w.sh("echo tampered >>$(echo ../state/projects/*/skills/tidy/files/scripts/run)")
	w.expect(inHome(exitUsage, "true"), exitUsage, "scripts/run of the skill tidy is not as it was")
	w.aether(0, "skill", "disable", "tidy")
	inHome(0, "true")
	w.aether(0, "skill", "rm", "tidy")
	w.aether(exitUsage, "skill", "rm", "../skills")
	w.sh("test -z \"$(find .. -name ran)\"")
}
