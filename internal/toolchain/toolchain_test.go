package toolchain

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"aether/internal/repo/tree"
	"aether/internal/testenv"
	"aether/internal/toolchain/standin"
)

// project has these files, each as "path" or "path=content".
func project(root, folder string, entries ...string) *Project {
	var list []tree.File
	contents := map[string]string{}
	for _, entry := range entries {
		path, content, _ := strings.Cut(entry, "=")
		id, _ := tree.HashBlob(strings.NewReader(content), int64(len(content)))
		list, contents[path] = append(list, tree.File{Path: path, Mode: tree.Regular, ID: id}), content
	}
	return &Project{Root: root, Folder: folder, Tree: tree.New(list), Tracks: func(string) bool { return false }, Read: func(file tree.File) ([]byte, error) { return []byte(contents[file.Path]), nil }}
}

func TestDetect(t *testing.T) {
	const mocha, needy = `={"scripts":{"test":"mocha"}}`, `={"scripts":{"test":"mocha"},"dependencies":{"a":"1"}}`
	root := t.TempDir() // with a virtualenv that has no pytest
	testenv.Shell(t, root, "mkdir -p .venv/bin; touch .venv/pyvenv.cfg; ln -s /bin/true .venv/bin/python")
	t.Setenv("PATH", "")
	for _, c := range []struct{ folder, files, want string }{
		{".", "go.mod | a.go | d/a_test.go", "test: go test ./..."},
		{".", "a_test.go", ""},
		{".", "go.mod | a.go | testdata/a_test.go | vendor/x/a_test.go | _old/a_test.go", ""},
		{".", "go.mod | a_test.go | sub/go.mod | sub/d/a_test.go | testdata/m/go.mod", "test: go test ./...; test:sub: go test ./..."},
		{".", "go.mod | a_test.go | sub/go.mod | sub/a.go", "test: go test ./...; test:sub[sub]: go test ./..."},
		{".", "go.work=use ./a | a/go.mod | a/a_test.go | b/go.mod | b/b_test.go", "test:a: go test ./...; test:b: GOWORK=off go test ./..."},
		{"a/deep", "a/go.mod | a/deep/a_test.go | b/go.mod | b/b_test.go", "test:a: go test ./...; test:b[b/**]elsewhere: go test ./..."},
		{".", "go.mod | a_test.go | Makefile=test: | scripts/test_data.py", "test: go test ./..."},
		{".", "go.mod | a_test.go | package.json" + mocha, "test: go test ./...; test-node: CI=true npm test"},
		{".", "go.mod | a_test.go | web/package.json" + needy, "test: go test ./...; test:web[web/**/" + nodeLanguage.sources + "]not-installed: CI=true npm test"},
		{".", "package.json=\xef\xbb\xbf" + needy[1:] + " | test/fixtures/package.json" + mocha, "test: CI=true npm test"},
		{".", `package.json={"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}`, ""},
		{".", `package.json={"scripts":{"test":"npm run lint && tsc","lint":"eslint . && npm test"}}`, ""},
		{".", `package.json={"workspaces":["p/*"]} | p/a/package.json` + mocha + " | p/b/package.json={}", "test:p/a: CI=true npm test"},
		{".", `package.json={"workspaces":["p/*"],"scripts":{"test":"jest"}} | p/a/package.json` + mocha, "test: CI=true npm test; test:p/a[p/a/**]: CI=true npm test"},
		{".", `package.json={"workspaces":["p/*"],"scripts":{"test":"turbo test"}} | p/a/package.json` + mocha, "test: CI=true npm test; test:p/a[p/a/**]elsewhere: CI=true npm test"},
		{"p/a", `package.json={"workspaces":["p/*"],"scripts":{"test":"jest"}} | p/a/package.json` + mocha, "test[**]elsewhere: CI=true npm test; test:p/a: CI=true npm test"},
		{".", "setup.py | tests/test_a.py=def test_a(): pass", "test: python3 -m pytest"},
		{".", "t/test_a.py | t/sub/test_b.py | u/c_test.py", "test: find t u '(' -name 'test_*.py' -o -name '*_test.py' -o -name tests.py ')' -exec python3 -m unittest '{}' +"},
		{".", "Makefile=test: | tools/setup.py | tools/test_a.py=import pytest", "test[**]: make test; test:tools[tools/**/" + pythonLanguage.sources + "]not-installed: python3 -m pytest"},
		{".", "manage.py | app/tests.py | conftest.py", "test: python3 -m pytest -o 'python_files=test_*.py *_test.py tests.py'"},
		{"a", `a/package.json={"name":"a","scripts":{"test":"jest"}} | b/package.json` + needy, "test:a: CI=true npm test; test:b[b/** a/**]elsewhere: CI=true npm test"},
		{".", "manage.py | app/tests.py", "test: python3 manage.py test"},
		{".", "pyproject.toml | app.py", ""},
		{".", "Cargo.toml=[workspace] | a/Cargo.toml | fuzz/Cargo.toml=[workspace]", "test: cargo test --workspace"},
		{"a", "Cargo.toml=[workspace] | a/Cargo.toml | a/lib.rs=#[test]", "test[**]elsewhere: cargo test --workspace; test:a: cargo test"},
		{".", "CMakeLists.txt=# enable_testing() | Makefile=test := 1\nall check: x", "test: make check"},
		{".", "pom.xml | build.gradle | m/pom.xml", "test: mvn --batch-mode --offline test"},
	} {
		found, err := project(root, c.folder, strings.Split(c.files, " | ")...).Detect(false)
		testenv.Must(t, err)
		var got []string
		for _, check := range found.Checks {
			got = append(got, fmt.Sprint(check.Name, strings.TrimPrefix(fmt.Sprint(check.Paths), "[]"), string(check.Standby), ": ", check.Command()))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("in %s of %s:\n got %s\nwant %s", c.folder, c.files, strings.Join(got, "; "), c.want)
		}
	}
}

func TestOnlyTheProjectsOwnPytestDisplacesUnittest(t *testing.T) {
	home := testenv.Dir(t)
	testenv.Shell(t, home, `mkdir -p bare py/bin py/lib/python3/site-packages/pytest; cp /bin/true py/bin/python3; touch py/lib/python3/os.py
		mkdir own; cp -r py own/.venv; touch own/.venv/pyvenv.cfg; ln -s /bin/true own/.venv/bin/python`)
	t.Setenv("VIRTUAL_ENV", "")
	t.Setenv("PATH", home+"/py/bin")
	for root, want := range map[string]string{"bare": "python3 -m unittest discover", "own": "python3 -m pytest"} {
		found, err := project(home+"/"+root, ".", "test_a.py=import unittest").Detect(false)
		if err != nil || found.Checks[0].Command() != want {
			t.Errorf("%s: got %+v, %v", root, found.Checks, err)
		}
	}
}

// machine has each version manager's layout. Every shim would leave a trace if it were run.
const machine = `
shim() { mkdir -p $1; for name in ${@:2}; do echo "touch $PWD/ran" >$1/$name; chmod +x $1/$name; done; }
install() { mkdir -p $1/bin $1/$3; cp /bin/true $1/bin/$2; }
python() { install $1 python3 lib/python3; touch $1/lib/python3/os.py; }
shim .pyenv/shims python3; python .pyenv/versions/3.9.2; python .pyenv/versions/3.9.10; python .pyenv/versions/3.12.1; echo 3.12.1 >.pyenv/version
shim .asdf/shims node; mkdir .asdf/plugins; install .asdf/installs/nodejs/18.1.0 node include/node; install .asdf/installs/nodejs/20.1.0 node include/node
echo 'nodejs 18.1.0 # old' >.tool-versions
shim mise/shims go; install mise/installs/go/1.22.3 go pkg/tool; install mise/installs/go/1.23.0 go pkg/tool; echo go1.22.3 >mise/installs/go/1.22.3/VERSION
mkdir -p .config/mise; echo 'tools.go = "1.22"' >.config/mise/config.toml
install go/pkg/mod/golang.org/toolchain@v0.0.1-go1.30.0.linux-$1 go pkg/tool
shim .cargo/bin rustup; ln -s rustup .cargo/bin/cargo; install .rustup/toolchains/stable-$2-linux cargo lib/rustlib; install .rustup/toolchains/1.70-$2-linux cargo lib/rustlib
echo "default_toolchain = 'stable-$2-linux'" >.rustup/settings.toml
install .nvm/versions/node/v22.0.0 node include/node; install .local node include/node; shim .volta/bin node
python conda; mkdir -p conda/conda-meta conda/envs/other; python project/own`

func TestToolchainsAreFoundByReadingFiles(t *testing.T) {
	home := testenv.Dir(t)
	testenv.Shell(t, home, "set -- "+runtime.GOARCH+" "+standin.Machine()+machine)
	for _, name := range strings.Fields("PYENV_VERSION RUSTUP_HOME RUSTUP_TOOLCHAIN XDG_CONFIG_HOME GOPATH GOMODCACHE GOENV VIRTUAL_ENV") {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	stable := ".rustup/toolchains/stable-" + standin.Machine() + "-linux"
	for _, c := range [][3]string{
		{".pyenv/shims", "a", ".pyenv/versions/3.12.1"},
		{".pyenv/shims", ".python-version=3.9\r\n", ".pyenv/versions/3.9.10"},
		{".pyenv/shims", ".python-version=../../project/own", ".pyenv/versions/3.12.1"},
		{".pyenv/shims", ".python-version=system", ""},
		{".asdf/shims", "a", ".asdf/installs/nodejs/18.1.0"},
		{".asdf/shims", ".tool-versions=nodejs 21 20.1.0", ".asdf/installs/nodejs/20.1.0"},
		{"mise/shims", "a", "mise/installs/go/1.22.3"},
		{"mise/shims", "mise.toml=tools.golang = {version = '1.23'}", "mise/installs/go/1.23.0"},
		{"mise/shims", "go.mod=go 1.30", "mise/installs/go/1.22.3 go/pkg/mod/golang.org/toolchain@v0.0.1-go1.30.0.linux-" + runtime.GOARCH},
		{"mise/shims", "go.mod=go 1.21\ntoolchain go1.99-/../../../x", "mise/installs/go/1.22.3"},
		{".cargo/bin", "a", stable},
		{".cargo/bin", "rust-toolchain.toml=toolchain.channel = '1.70'", ".rustup/toolchains/1.70-" + standin.Machine() + "-linux"},
		{".cargo/bin", "rust-toolchain.toml=toolchain.path = '" + home + "/project/own'", stable},
		{".volta/bin .nvm/versions/node/v22.0.0/bin", "a", ".nvm/versions/node/v22.0.0"},
		{".local/bin", "a", ".local/bin/node"},
		{"project/own/bin conda/bin .pyenv/shims", "a", "conda -conda/envs -conda/conda-meta"},
	} {
		t.Setenv("PATH", home+"/"+strings.ReplaceAll(c[0], " ", ":"+home+"/"))
		env, err := project(home+"/project", ".", c[1]).Environment()
		testenv.Must(t, err)
		got := env.Tools.Shown
		for _, path := range env.Tools.Private {
			if strings.HasPrefix(path, home) {
				got = append(got, "-"+path)
			}
		}
		if shown := strings.ReplaceAll(strings.Join(got, " "), home+"/", ""); shown != c[2] {
			t.Errorf("with %s on PATH and %q: got %q, want %q", c[0], c[1], shown, c[2])
		}
	}
	if _, err := os.Stat(home + "/ran"); err == nil {
		t.Error("a shim was run")
	}
}

func TestAVirtualenvCannotNameAnyFolderAsItsPython(t *testing.T) {
	home := testenv.Dir(t)
	t.Setenv("HOME", home)
	testenv.Shell(t, home, `mkdir -p .ssh/bin project/.venv/bin; cp /bin/true .ssh/bin/python3; ln -s ~+/.ssh/bin/python3 project/.venv/bin/python; touch project/.venv/pyvenv.cfg`)
	t.Setenv("PATH", "")
	env, err := project(home+"/project", ".", "a").Environment()
	if testenv.Must(t, err); len(env.Tools.Shown) > 0 || len(env.Notes) != 1 {
		t.Errorf("got %+v", env)
	}
}

func TestAdditions(t *testing.T) {
	for file, c := range map[string][3]string{
		"package.json":      {`{"dependencies": {"a": "1"}}`, `{"dependencies": {"a": "1"}, "devDependencies": {"b": "^2"}}`, "b ^2"},
		"package-lock.json": {`{}`, `{"packages": {"": {"version": "1"}, "node_modules/a/node_modules/@s/b": {"version": "2"}}}`, "@s/b 2"},
		"yarn.lock":         {"a@1:\n  version \"1.0.0\"\n", "a@1:\n  version \"1.0.0\"\n\n\"@s/b@npm:^2\":\r\n  version: 2.1.0\r\n", "@s/b 2.1.0"},
		"pnpm-lock.yaml":    {"", "packages:\n\n  '@s/b@2.1.0':\n    resolution: {}\n", "@s/b 2.1.0"},
		"go.mod":            {"module m", "module m\nrequire example.com/b v1.2.3", "example.com/b v1.2.3"},
		"Cargo.toml":        {"", "[dependencies]\nb = {version = '2'}\nown = {path = 'x'}", "b 2"},
		"Cargo.lock":        {"", "[[package]]\nname = 'own'\nversion = '2'\n[[package]]\nname = 'b'\nversion = '1'\nsource = 'registry+x'", "b 1"},
		"requirements.txt":  {"a==1\n", "a==1 # why\r\n-r more.txt\r\nb>=2\r\n", "b>=2"},
		"pyproject.toml":    {"project.version = '1'", "project.version = '2'\ndependency-groups.test = ['b']", "b"},
		"pom.xml":           {"", "<project><dependencies><dependency><groupId>g</groupId><artifactId>b</artifactId><version>2</version></dependency></dependencies></project>", "g:b 2"},
		"build.gradle.kts":  {"", `implementation("g:b:2")`, "g:b 2"},
	} {
		added, err := project("/", ".", file+"="+c[0]).Additions(project("/", ".", file+"="+c[1]))
		testenv.Must(t, err)
		packages, err := added.Among(Dependencies{}, false)
		testenv.Must(t, err)
		if got := slices.Concat(packages.Missing, packages.Installed); !slices.Equal(got, c[2:]) {
			t.Errorf("%s: got %q, want %q", file, got, c[2])
		}
	}
}

func TestOutputParser(t *testing.T) {
	for _, c := range []struct {
		runner, output string
		ranNone        bool
	}{
		{"go", "ok  \tm/b\t0.1s", true}, // it would have reported
		{"script", "make: Nothing to be done for 'test'.\n", true},
		{"script", "1..0\n", true},
		{"script", "1..0\n\x1b[32mok 1\x1b[0m - a\r\n1..1", false},
		{"script", "1..0\nok 1 # SKIP\n", true},
		{"script", "a runner of the project's own\n", false},
		{"", "1..0\n", false},
	} {
		parser := NewOutputParser(c.runner)
		for i := range len(c.output) {
			_, _ = parser.Write([]byte{c.output[i]})
		}
		if parser.RanNoTest(0) != c.ranNone || parser.RanNoTest(1) {
			t.Errorf("%s: %q is misread", c.runner, c.output)
		}
	}
}
