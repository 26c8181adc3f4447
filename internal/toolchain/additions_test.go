package toolchain

import (
	"strings"
	"testing"

	"aether/internal/testenv"
)

// installer has the shell functions with which a case installs packages.
const installer = `
npm() { mkdir -p $1; echo "{\"name\": \"${3:-${1##*node_modules/}}\", \"version\": \"$2\"}" >$1/package.json; }
pip() {
	site=.venv/lib/python3.11/site-packages
	mkdir -p .venv/bin $site/$1-$2.dist-info; echo 'version = 3.11.4' >.venv/pyvenv.cfg; ln -sf /bin/true .venv/bin/python
	printf 'Name: %s\nVersion: %s\n%s\n' $1 $2 "${3:-}" >$site/$1-$2.dist-info/METADATA
}
`

// additionCase has the files of a change, each as "path=content", and what it comes to: missing ones, "|", installed
// ones.
type additionCase struct {
	installed string
	files     []string
	want      string
}

func (c additionCase) run(t *testing.T) {
	root := testenv.Dir(t)
	testenv.Shell(t, root, installer+c.installed)
	baseline := project(root, ".", "package.json={}", "p/a/package.json={}", "p/b/package.json={}")
	dependencies, err := baseline.Dependencies("", baseline)
	testenv.Must(t, err)
	added, err := baseline.Additions(project(root, ".", c.files...))
	testenv.Must(t, err)
	packages, err := added.Among(dependencies, false)
	testenv.Must(t, err)
	got := strings.Join(packages.Missing, ", ") + "|" + strings.Join(packages.Installed, ", ")
	if got != c.want || packages.Unnoticed != (packages.Missing != nil) {
		t.Errorf("got %q (unnoticed: %v), want %q", got, packages.Unnoticed, c.want)
	}
}

func TestNodeAdditionsAreJudgedByWhatIsInstalled(t *testing.T) {
	needs := func(entries string) string { return `package.json={"dependencies": {` + entries + `}}` }
	for name, c := range map[string]additionCase{
		"no node_modules": {"", []string{needs(`"a": "^9"`)}, "a ^9|"},
		"ranges": {
			"for p in a b c @s/d e; do npm node_modules/$p 1.2.3; done",
			[]string{needs(`"a": "^1.2", "b": "~1.3.0", "c": "0.x || 1.0 - 1.4", "@s/d": "*", "e": ">=1 <1.2.3"`)},
			"b ~1.3.0, e >=1 <1.2.3|@s/d *, a ^1.2, c 0.x || 1.0 - 1.4",
		},
		"tags and addresses": {"npm node_modules/a 1.0.0; npm node_modules/b 1.0.0", []string{needs(`"a": "next", "b": "me/b#v2"`)}, "a next, b me/b#v2|"},
		"aliases": {
			"npm node_modules/a 2.0.0 @s/real; npm node_modules/b 2.0.0; npm node_modules/c 2.0.0 other",
			[]string{needs(`"a": "npm:@s/real@2", "b": "npm:other@2", "c": "2"`)}, "b npm:other@2, c 2|a npm:@s/real@2",
		},
		"once with its lock": {
			"npm node_modules/a 1.1.0",
			[]string{needs(`"a": "^1.1"`), `package-lock.json={"packages": {"node_modules/a": {"version": "1.2.0"}}}`}, "a 1.2.0|",
		},
		"the nearest copy counts": {
			"npm node_modules/x 2.0.0; npm p/a/node_modules/x 1.0.0; npm node_modules/y 2.0.0",
			[]string{"p/a/" + needs(`"x": "2", "y": "2"`)}, "x 2|y 2",
		},
		"workspace members": {
			"mkdir node_modules; ln -s ../p/b node_modules/b",
			[]string{"p/a/" + needs(`"b": "^2", "c": "workspace:*"`), `p/b/package.json={"name": "b", "version": "2.0.0"}`}, "c workspace:*|b ^2",
		},
		"a folder": {
			"mkdir node_modules; ln -s ../p/b node_modules/b; ln -s ../p/b node_modules/a",
			[]string{needs(`"b": "file:p/b", "a": "link:p/a"`), "p/b/package.json={}"}, "a link:p/a|b file:p/b",
		},
		"a link out of sight": {"npm elsewhere 1.0.0 a; mkdir node_modules; ln -s ../elsewhere node_modules/a", []string{needs(`"a": "1"`)}, "a 1|"},
		"pnpm": {
			`s=node_modules/.pnpm; npm $s/a@1.0.0/node_modules/a 1.0.0; npm $s/@s+b@2.0.0/node_modules/@s/b 2.0.0
			mkdir -p p/a/node_modules; ln -s ../../../$s/a@1.0.0/node_modules/a p/a/node_modules`,
			[]string{
				"p/a/" + needs(`"a": "catalog:"`), "pnpm-workspace.yaml=catalog:\n  a: ^1\n",
				"pnpm-lock.yaml=packages:\n  a@1.0.0: {}\n  '@s/b@2.0.0': {}\n  c@1.0.0: {}\n  mac@1.0.0:\n    optional: true\n",
			},
			"c 1.0.0|@s/b 2.0.0, a 1.0.0, mac 1.0.0",
		},
		"yarn": {
			"npm node_modules/a 1.0.0; npm node_modules/a/node_modules/b 2.0.0",
			[]string{"yarn.lock=a@1:\n  version \"1.0.1\"\n  optionalDependencies:\n    mac \"1\"\n\nb@2:\n  version \"2.0.0\"\n\nmac@1:\n  version \"1.0.0\"\n"},
			"a 1.0.1|b 2.0.0, mac 1.0.0",
		},
		"plug'n'play": {`echo '["a", "npm:1.2.0"]' >.pnp.cjs`, []string{needs(`"a": "^1.1", "b": "1"`)}, "b 1|a ^1.1"},
		"optional and peer": {
			"npm node_modules/old 1.0.0",
			[]string{
				`package.json={"optionalDependencies": {"mac": "1", "made-up": "1"}, "peerDependencies": {"p": "1", "q": "1", "old": "2"},
					"peerDependenciesMeta": {"q": {"optional": true}, "old": {"optional": true}}}`,
				`package-lock.json={"packages": {"node_modules/mac": {"version": "1.0.0", "optional": true}}}`,
			},
			"made-up 1, old 2, p 1|mac 1.0.0, q 1",
		},
		"overrides": {"npm node_modules/a 1.0.0; npm node_modules/@s/b 1.0.0", []string{`package.json={"overrides": {"x": {"a": "2"}}, "resolutions": {"**/@s/b": "1"}}`}, "a 2|@s/b 1"},
	} {
		t.Run(name, c.run)
	}
}

func TestPythonAdditionsAreJudgedByWhatIsInstalled(t *testing.T) {
	for name, c := range map[string]additionCase{
		"no virtualenv": {"", []string{"requirements.txt=made-up==9"}, "made-up==9|"},
		"names and specifiers": {
			"pip My_Dep 2.0; pip b 1.4.5; pip c 1.5; pip d 2.1.0+cpu; pip e 2.0rc1; pip f 2.0rc1; pip g 1.0.post1; pip h 3.0b1",
			[]string{"requirements.txt=my.dep==2.0.0 \\\n  --hash=sha256:0\nb~=1.4.2 # why\nc>=1,!=1.5.*\nd==2.1.0\ne==2.0\nf>=1\ng>=1.0\nh>=4\n-e .\n"},
			"c>=1,!=1.5.*, e==2.0, h>=4|b~=1.4.2, d==2.1.0, f>=1, g>=1.0, my.dep==2.0.0",
		},
		"markers": {
			"pip x 1",
			[]string{"requirements.txt=a; sys_platform == 'win32'\nb; python_version < '3.9'\nc; python_version >= '3.9' and (os_name == 'nt' or os_name == 'posix')\nd; unheard_of == '1'"},
			"c, d|a, b",
		},
		"extras": {
			`pip a 1 'Requires-Dist: x>=2; extra == "fast"'; pip b 1 'Requires-Dist: x (>=1) ; extra == "fast"'; pip x 1
			pip c 1 'Requires-Dist: y; extra == "other"'`,
			[]string{"pyproject.toml=[project]\nname = 'own'\ndependencies = ['a[fast]', 'b[fast]', 'c[fast]', 'own[test]']"}, "a[fast]|b[fast], c[fast]",
		},
		"extras of an egg": {
			`pip x 1; mkdir $site/a-1.egg-info $site/b-1.egg-info
			printf '[fast]\nx\n[fast:os_name == "nt"]\ny\n[other]\ny\n' >$site/a-1.egg-info/requires.txt
			printf '[fast]\ny\n' >$site/b-1.egg-info/requires.txt`,
			[]string{"requirements.txt=a[fast]\nb[fast]"}, "b[fast]|a[fast]",
		},
		"addresses":   {"pip a 1", []string{"requirements.txt=a @ https://x/a.zip\n-e git+https://x/b#egg=b"}, "a @ https://x/a.zip, git+https://x/b#egg=b|"},
		"included":    {"pip a 1", []string{"requirements.txt=-r deps/base.txt", "deps/base.txt=a\nb"}, "b|a"},
		"constraints": {"pip a 1", []string{"constraints.txt=a==2\nb==2"}, "a==2|b==2"},
		"poetry": {
			"pip a 1.4; pip b 2.0; pip c 1.0",
			[]string{"pyproject.toml=[tool.poetry.dependencies]\npython = '^3.9'\na = '^1.2'\nd = {version = '1', python = '<3.8'}\n[tool.poetry.group.dev.dependencies]\nb = '~1.2'\nc = '1.0'"},
			"b ~1.2|a ^1.2, c 1.0, d 1",
		},
		"setuptools": {"pip a 1", []string{"setup.py=setup(install_requires=['a', \"b[x]\"])", "setup.cfg=[options]\ninstall_requires =\n  c>=1\n  d\n"}, "b[x], c>=1, d|a"},
		"pipenv": {
			"pip a 1",
			[]string{
				"Pipfile=[[source]]\nname = 'pypi'\n[packages]\na = '*'\nb = '*'\n[dev-packages]\nc = '*'",
				`Pipfile.lock={"default": {"a": {"version": "==1"}}}`,
			},
			"b *, c *|a ==1",
		},
		"once with its lock": {
			"pip a 1.1",
			[]string{
				"pyproject.toml=project.dependencies = ['A>=1']",
				"uv.lock=[[package]]\nname = 'a'\nversion = '1.2'\ndependencies = [{name = 'win', marker = \"os_name == 'nt'\"}]\n[[package]]\nname = 'win'\nversion = '1'",
			},
			"a 1.2|win 1",
		},
	} {
		t.Run(name, c.run)
	}
}

func FuzzRanges(f *testing.F) {
	f.Add("1.2.3", ">=1.2,<2")
	f.Add("1!2.0rc1", "^1 || 2.x - 3")
	f.Add("3.11", "python_version < '3.9' or (os_name not in 'nt')")
	f.Fuzz(func(t *testing.T, version, spec string) {
		inNodeRange(version, spec)
		inPythonRange(version, spec)
		markerMayHold(spec, markerValues(version))
		if inNodeRange(version, version) != present {
			t.Errorf("%q is not itself", version)
		}
	})
}

func TestAManifestThatMovesAddsNoPackage(t *testing.T) {
	const needsDep = `/package.json={"dependencies": {"dep": "1.0.0"}}`
	for name, c := range map[string]struct{ installed, before, after, missing string }{
		"Python":                  {"", "docs/requirements.txt=a", "manual/requirements.txt=a", ""},
		"with one more":           {"", "docs/requirements.txt=a", "manual/requirements.txt=a\nb", "b"},
		"Go":                      {"", "a/go.mod=require example.com/x v1.0.0", "b/go.mod=require example.com/x v1.0.0", ""},
		"Node":                    {"", "a" + needsDep, "b" + needsDep, ""},
		"away from its installed": {"npm a/node_modules/dep 1.0.0", "a" + needsDep, "b" + needsDep, "dep 1.0.0"},
	} {
		root := testenv.Dir(t)
		testenv.Shell(t, root, installer+c.installed)
		baseline := project(root, ".", c.before)
		dependencies, err := baseline.Dependencies("", baseline)
		testenv.Must(t, err)
		added, err := baseline.Additions(project(root, ".", c.after))
		testenv.Must(t, err)
		packages, err := added.Among(dependencies, false)
		testenv.Must(t, err)
		if got := strings.Join(packages.Missing, ", "); got != c.missing || packages.Installed != nil {
			t.Errorf("%s: got %+v, want only %q missing", name, packages, c.missing)
		}
	}
}
