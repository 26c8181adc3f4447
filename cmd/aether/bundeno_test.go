package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"aether/internal/testenv"
	"aether/orchestrator/run"
)

// breaks requires that an edit fails just these tests.
func (w *world) breaks(script string, tests ...string) {
	w.Helper()
	var failed []string
	for _, change := range w.json(exitFailed, "run", "--", "sh", "-ec", script).TestDiff {
		if change.After == run.TestFailed && change.Before != run.TestFailed {
			failed = append(failed, change.Test)
		}
	}
	if slices.Sort(failed); !slices.Equal(failed, tests) {
		w.Errorf("after %q these fail: %q, want %q\n%s", script, failed, tests, w.try("logs").stdout)
	}
}

func (w *world) endsAs(status run.Status, script string) {
	w.Helper()
	code := exitFailed
	if status == run.Verified {
		code = 0
	}
	if r := w.json(code, "run", "--", "sh", "-ec", script); r.Status != status {
		w.Errorf("after %q it is %s, want %s\n%s", script, r.Status, status, w.try("logs").stdout)
	}
}

func TestBun(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bun")
	w := newWorld(t, "native", "")
	w.servePackages()
	w.write(".gitignore", "node_modules\n", "package.json", `{"name": "app", "dependencies": {"dep": "1.0.0"}}`,
		"index.ts", `import dep from "dep"; export const answer = dep + 0`,
		"test/a.test.ts", `import {describe, expect, test} from "bun:test"; import {answer} from "../index"
			describe("the answer", () => { test("is (42)", () => expect(answer).toBe(42)); test.todo("has a question") })
			test("is a number", () => expect(answer).toBeNumber())`)
	w.asUser("bun install; rm -r node_modules")
	w.wantReported(w.json(0, "verify", "--setup"), run.Counts{Passed: 2, Skipped: 1})
	w.asUser("bun install")
	w.breaks("sed -i 's/+ 0/+ 1/' index.ts", "test/a.test.ts::the answer > is (42)")
	w.endsAs(run.Failed, "echo '; process.exit(0)' >>index.ts")

	// What follows a known failure runs, and so does its namesake in another file.
	w.write("package.json", `{"scripts": {"test": "bun test ./test -t 'is|red' && bun test ./more"}}`,
		"aether.toml", "[checks.test]\nrun = 'bun run test'\nknown_failures = ['test/b.test.ts::red > $1']\n",
		"test/b.test.ts", `describe("red", () => test("$1", () => { throw new Error("\x1b[31m\x00") }))`,
		"more/c.test.ts", `describe("red", () => test("$1", () => expect(require("../one")).toBe(1)))`,
		"one.js", "module.exports = 1")
	w.wantReported(w.json(0, "verify"), run.Counts{Passed: 3, Failed: 1, Skipped: 1})
	w.breaks("sed -i s/1/2/ one.js", "more/c.test.ts::red > $1")
}

// serveModules is JSR, with @my/half and @my/other, and a site with modules. It returns the site's address.
func (w *world) serveModules() string {
	files := map[string]string{
		"/x/one.ts":   `export {one} from "./inner.ts"`,
		"/x/inner.ts": "export const one = 1",
		"/x/other.ts": "// of another project",
	}
	for name, source := range map[string]string{"half": "export const half = 21", "other": "// of another project"} {
		files["/@my/"+name+"/meta.json"] = `{"versions": {"1.0.0": {}}}`
		files["/@my/"+name+"/1.0.0/mod.ts"] = source
		files["/@my/"+name+"/1.0.0_meta.json"] = fmt.Sprintf(
			`{"exports": {".": "./mod.ts"}, "manifest": {"/mod.ts": {"size": %d, "checksum": "sha256-%x"}}}`,
			len(source), sha256.Sum256([]byte(source)))
	}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/latest.ts" {
			http.Redirect(out, request, "/x/one.ts", http.StatusFound)
			return
		}
		_, _ = io.WriteString(out, files[request.URL.Path])
	}))
	w.Cleanup(server.Close)
	w.env = append(w.env, "JSR_URL="+server.URL, "DENO_NO_UPDATE_CHECK=1")
	return server.URL
}

func TestDeno(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "deno")
	w := newWorld(t, "native", "")
	w.servePackages()
	site := w.serveModules()
	w.write("deno.jsonc", `{"tasks": {"test": "deno test --no-check --allow-import"}, // its own
			"imports": {"dep": "npm:dep@1", "half": "jsr:@my/half@1"}}`,
		"mod.ts", `import dep from "dep"; import {half} from "half"; import {one} from "`+site+`/latest.ts"
			export const answer = dep - half + 21 * one + 0`,
		"mod_test.ts", `import {answer} from "./mod.ts"
			Deno.test("answer", async (t) => {
				await t.step("is 42", () => { if (answer != 42) throw new Error("no") })
				await t.step("is there", () => {})
			})
			Deno.test({name: "later", ignore: true, fn() {}})`,
		"../other/main.ts", `import "npm:private@1"; import "jsr:@my/other@1"; import "`+site+`/x/other.ts"`)
	counts := run.Counts{Passed: 3, Skipped: 1}
	w.wantReported(w.json(0, "verify", "--setup"), counts)

	w.asUser("deno task test; rm -r ../state; cd ../other; deno run --allow-import main.ts")
	const nothingElse = `! grep -r 'another project' ~/.cache/deno && ! find ~/.cache/deno | grep private && ` + noLogin
	w.inside(nothingElse)
	w.breaks("sed -i 's/+ 0/+ 1/' mod.ts", "mod_test.ts::answer", "mod_test.ts::answer > is 42")
	w.sh("rm deno.lock")
	w.inside(nothingElse)
	w.wantReported(w.json(0, "verify"), counts)

	w.write("red_test.ts", `Deno.test("answer [2]", () => { throw new Error("no") })`,
		"aether.toml", "[checks.test]\nrun = 'deno task test'\nknown_failures = ['red_test.ts::answer [2]']\n")
	w.wantReported(w.json(0, "verify"), run.Counts{Passed: 3, Failed: 1, Skipped: 1})
	w.endsAs(run.Failed, `echo 'throw new Error("does not load")' >new_test.ts`)
}
