package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"aether/internal/testenv"
	"aether/internal/testenv/mockmodel"
	"aether/orchestrator/run"
)

func changedPaths(r run.Run) (paths []string) {
	for _, file := range r.Files {
		paths = append(paths, file.Path)
	}
	return paths
}

// withPackages runs a script as an agent that may download packages. The run must be verified.
func (w *world) withPackages(script string, flags ...string) run.Run {
	w.Helper()
	got := w.try(slices.Concat([]string{"run", "--allow-packages"}, flags, []string{"--", "bash", "-exc", script})...)
	if got.code != 0 {
		w.Fatalf("exit code %d\n%s%s\n%s", got.code, got.stderr, got.stdout, w.try("logs").stdout)
	}
	return w.json(0, "show")
}

func TestAgentAddsAPackageWithNpm(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "npm")
	w := newWorld(t, "native", "")
	registry := w.servePackagesBy(w.startTLS)
	// It has no dependency yet, and ignores nothing.
	w.write("index.js", "module.exports = 42", "a.test.js", nodeTest,
		"package.json", `{"name": "app", "version": "1.0.0", "scripts": {"test": "node --test"}}`)
	w.expect(w.try("run", "--", "npm", "install", "dep"), exitAgentFailed, "--allow-packages -- COMMAND")

	// Neither the agent nor its install script can publish, though each has a token.
	w.write("publish.sh", "npm publish --ignore-scripts --//"+registry.Listener.Addr().String()+"/npm/:_authToken=mine 2>&1 | grep E403")
	first := w.withPackages(`npm install dep@1; sh publish.sh; echo 'module.exports = require("dep")' >index.js
		npm pkg set scripts.postinstall='sh publish.sh'; ` + noLogin)
	if paths := changedPaths(first); !slices.Equal(paths, []string{"index.js", "package-lock.json", "package.json"}) {
		t.Errorf("the change has %v", paths)
	}
	w.expect(w.try("logs"), 0, "GET https://localhost:", "/files/dep-1.0.0.tgz", "this is a PUT")
	if registry.uploads.Load() > 0 {
		t.Error("an upload reached the registry")
	}

	// A follow-up has the package and the line, and its check has no line.
	const offline = `sh -c 'test -z "$https_proxy" && test ! -e /.aether/proxy && node --test'`
	const more = `test -e node_modules/dep; npm pkg delete scripts.postinstall; npm install private@1`
	w.aether(0, "run", "--continue", first.ID, "--check-cmd", offline, "--", "sh", "-ec", more)
	w.expect(w.try("apply"), 0, "install your project's packages again")
	w.asUser("grep -q " + registry.URL + "/files/dep-1.0.0.tgz package-lock.json; npm ci; test -e node_modules/private")
}

func TestAgentAddsAPackageWithGo(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "go")
	w := newWorld(t, "native", "")
	w.servePackagesBy(w.startTLS)
	w.write("go.mod", "module project\n\ngo 1.21\n", "a.go", "package project\nfunc Answer() int { return 42 }\n",
		"a_test.go", "package project\nimport \"testing\"\nfunc TestA(t *testing.T) { if Answer() != 42 { t.Fail() } }\n")
	// The repair starts with the module that the first turn got.
	w.withPackages(`if grep -q dep go.mod; then GOPROXY=off go build; sed -i 's/ + 1//' a.go; exit; fi
		go get example.com/dep@v1.0.0
		printf 'package project\nimport "example.com/dep"\nfunc Answer() int { return dep.Answer + 1 }\n' >a.go`,
		"--repair", "1", "--apply")
	w.asUser("export GOFLAGS=-modcacherw; grep -q example.com/dep go.sum; go mod download; go mod verify")

	// If go.mod is edited by hand, go.sum follows.
	w.withPackages(`echo 'require example.com/private v1.0.0' >>go.mod; sed -i '1a import _ "example.com/private"' a.go`,
		"--apply")
	w.sh("grep -q example.com/private go.sum")
}

func TestAgentAddsAPackageWithUv(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "uv")
	w := newWorld(t, "native", "")
	registry := w.servePackagesBy(w.startTLS)
	w.env = append(w.env, "PYENV_VERSION=")
	w.write("test_a.py", "import a, unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        assert a.ANSWER == 42\n",
		"a.py", "ANSWER = 42\n", "pyproject.toml", "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.8'\n",
		"../home/.config/uv/uv.toml", "[[index]]\nurl = '"+registry.URL+"/pip/'\ndefault = true\n")
	w.asUser("rm ~/.config/pip/pip.conf; uv lock")
	w.withPackages("uv add dep==1.0.0; echo 'from dep import ANSWER' >a.py", "--apply")
	w.asUser("uv sync --locked; .venv/bin/python a.py")
}

// serveSite starts a site with TLS that answers with a text and the request's body, and returns its host.
func (w *world) serveSite(text string) string {
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		_, _ = io.WriteString(out, text+string(body))
	}))
	w.startTLS(site)
	w.Cleanup(site.Close)
	return site.Listener.Addr().String()
}

func TestAllowHost(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "curl")
	onEachBackend(t, func(t *testing.T, backend string) {
		w := newWorld(t, backend, "")
		site := w.serveSite("got ")
		w.write("aether.toml", "sandbox.allow_hosts = ['"+site+"']\n[checks.c]\nrun = '''sh -c '! curl -k https://"+site+"' '''\n")
		w.expect(w.try("run", "--", "true"), exitUsage, "not trusted", "send anything to localhost:")
		w.aether(0, "trust", "--yes")
		script := "curl -fsS -d this https://" + site + "/page >a; curl -sS --noproxy '' http://localhost:1 >>a"
		r := w.json(0, "run", "--apply", "--", "sh", "-ec", script)
		if got := w.sh("cat a"); !strings.HasPrefix(got, "got this") || !strings.Contains(got, "--allow-host localhost:1") {
			t.Errorf("the agent got %q", got)
		}
		if !strings.Contains(strings.Join(r.Weakenings, ""), "the agent could reach localhost:") {
			t.Errorf("the weakenings are %q", r.Weakenings)
		}
		w.expect(w.try("logs", r.ID), 0, "POST https://localhost:", "refused localhost:1")
		w.expect(w.try("run", "--allow-host", "API.openai.com", "--", "true"), exitUsage, "model provider")
	})
}

// With the proxy's variables set, each CLI must still find the broker, and have no other way to its model.
func TestRealCLIsWithAnAllowedHost(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "curl")
	onEachCLI(t, func(t *testing.T, c realCLI) {
		w := newWorld(t, "native", "")
		site := w.serveSite("Quokka")
		model := &mockmodel.Server{Key: modelKey}
		server := httptest.NewServer(model)
		defer server.Close()
		model.Script = []mockmodel.Step{mockmodel.Run("curl -sS https://" + site + " " + server.URL + "/v1/messages >a 2>&1")}
		page := "https://" + site + "/page"
		fetch, hasFetch := map[string][]mockmodel.Step{
			"claude": {
				mockmodel.Call("ToolSearch", map[string]any{"query": "select:WebFetch"}),
				mockmodel.Call("WebFetch", map[string]any{"url": page, "prompt": "what is it?"}),
			},
			"opencode": {mockmodel.Call("webfetch", map[string]any{"url": page, "format": "text"})},
		}[c.agent]
		model.Script = append(model.Script, fetch...)
		w.env = append(w.env, "ANTHROPIC_API_KEY="+modelKey, "OPENAI_API_KEY="+modelKey, "GEMINI_API_KEY="+modelKey)
		flags := c.flags(server.URL, "--allow-host", site, "--allow-host", server.Listener.Addr().String())
		w.aether(0, append([]string{"run", "read it", "--apply", "--check-cmd", "true"}, flags...)...)
		if got := w.sh("cat a"); !strings.Contains(got, "Quokka") || !strings.Contains(got, "a model is there") {
			t.Errorf("the agent got %q", got)
		}
		if hasFetch && !strings.Contains(sent(model), "Quokka") {
			t.Errorf("the page never reached the model:\n%s", w.try("logs").stdout)
		}
	})
}
