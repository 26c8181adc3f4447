package config

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"aether/internal/problem"
	"aether/internal/testenv"
	"aether/orchestrator/run"
)

func profiles(name string) (io.ReadCloser, error) {
	action, ok := strings.CutSuffix(name, ".json")
	if !ok {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(strings.NewReader(`{"defaultAction": "SCMP_ACT_` + action + `"}`)), nil
}

func parse(t *testing.T, read func(string, io.Reader, Opener) (File, error), text string) File {
	t.Helper()
	file, err := read(FileName, strings.NewReader(text), profiles)
	testenv.Must(t, err)
	return file
}

const sample = `# café
[sandbox]
memory = "2g"
cpus = 0.5

[scope]
write = ["src", "docs/**/*.md"]
hide = "*.tfvars"

[checks.zeta]
run = ["go", "test", "./..."]
timeout = "10m"
env = {PGPASSWORD = "postgres", JOBS = 2}

[checks.alpha]
run = """
A=1 grep -q 'two words' a
"""
dir = "./sub/"
writes = "go.sum"
`

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	want := parse(t, ReadRepository, sample)
	wantChecks := []run.Check{
		{Name: "zeta", Args: []string{"go", "test", "./..."}, Timeout: 10 * time.Minute, Env: []string{"JOBS=2", "PGPASSWORD=postgres"}},
		{Name: "alpha", Args: []string{"grep", "-q", "two words", "a"}, Env: []string{"A=1"}, Dir: "sub", Writes: []string{"go.sum"}},
	}
	if !reflect.DeepEqual(want.layer.Checks, wantChecks) || want.layer.Limits.Memory != 2<<30 || want.layer.Limits.CPUs != 0.5 || want.layer.Hide[0] != "**/*.tfvars" {
		t.Fatalf("got %+v", want)
	}
	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{windows, "\ufeff" + windows, utf16, strings.TrimSpace(sample)} {
		if got := parse(t, ReadRepository, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%.20q: got %+v", text, got)
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	t.Setenv("HOME", "/usr/share")
	for text, want := range map[string]string{
		"[scope]\n\nwirte = 'a'":                                   `:3: scope.wirte: unknown key; the nearest known one is "write"`,
		"[check.a]\nrun = 'x'":                                     `:1: check: unknown key; the nearest known one is "checks"`,
		"[Sandbox]":                                                `"sandbox"`,
		"[sandbox]\nbackend = 'docker'":                            ":2: sandbox.backend: unknown key",
		"[scope]\nwrite = [\n'a',\ntrue]":                          ":2: scope.write: must be a string or a list",
		"[scope]\nwrite = 'src\\app'":                              "backslash",
		"[scope]\nwrite = “src”":                                   ":2:",
		"\n[scope":                                                 ":2:",
		"[scope]\nwrite = 'a'\nwrite = 'b'":                        "write",
		"# caf\xe9":                                                ":1:",
		"sandbox = 1":                                              "must be a table",
		"[sandbox]\nmemory = 512":                                  `such as "512m"`,
		"[sandbox]\ncpus = '1,5'":                                  "0.5",
		"[sandbox]\ncpus = nan":                                    "0.5",
		"[sandbox]\nenv = 'GITHUB_TOKEN'":                          "--secret-env GITHUB_TOKEN",
		"[sandbox]\nenv = 'LD_PRELOAD'":                            "never forwarded",
		"[sandbox]\nenv = 'A,B'":                                   "each one on its own",
		"[sandbox]\nmounts = '~'":                                  "whole home",
		"[sandbox]\nmounts = '/var'":                               "sockets",
		"[sandbox]\nmounts = 'data'":                               "must start with /",
		"[sandbox]\nseccomp = 'strcit'":                            "the seccomp profile strcit",
		"[agents.claude]\nbase_url = 'https://x'":                  "agents: unknown key",
		"[sandbox]\nimage = 'Not An Image'":                        `"Not An Image"`,
		"[checks]\ntest = 'make'":                                  "[checks.NAME]",
		"[[checks]]\nrun = 'make'":                                 "must be a table",
		"[checks.a]\ntimeout = '1m'":                               "has no command",
		"[checks.a]\nrun = 'x'\ntimeout = 60":                      ":3: checks.a.timeout",
		"[checks.a]\nrun = 'x'\ndir = '../up'":                     "not a folder in the repository",
		"[checks.a]\nrun = 'a && b'":                               "sh -c 'a && b'",
		"[checks.a]\nrun = 'x " + testenv.Token:                    ":2: this is a credential",
		strings.Repeat("#\n", 1<<20):                               "1 MiB",
		"[checks.a.env]\nMY_TOKEN = 'Zx81Lq0Vb7" + "Nw3Ty6Rk2Pm9'": ":2: checks.a.env.MY_TOKEN: this is a credential",
	} {
		_, err := ReadRepository(FileName, strings.NewReader(text), profiles)
		if err == nil {
			t.Errorf("%.50q is accepted", text)
		} else if said := err.Error() + "\n" + problem.HintOf(err); !strings.Contains(said, want) || strings.Contains(said, testenv.Token) || problem.ClassOf(err) != problem.Usage {
			t.Errorf("%.50q: got %q, want %q", text, said, want)
		}
	}
}

func TestAKeyInTheWrongPlaceIsToldTheRightOne(t *testing.T) {
	for _, c := range []struct {
		read       func(string, io.Reader, Opener) (File, error)
		text, want string
	}{
		{ReadUser, "backend = 'native'", "it belongs in the [sandbox] table of config.toml"},
		{ReadUser, "[checks.test]\nrun = 'x'", "it belongs at the top level of aether.toml"},
		{ReadRepository, "[sandbox]\nbackend = 'native'", "it belongs in the [sandbox] table of config.toml"},
		{ReadRepository, "hide = 'a'", "it belongs in the [scope] table of aether.toml or config.toml"},
		{ReadRepository, "[sandbox]\nmin_coverage = 80", "it belongs at the top level of aether.toml or config.toml"},
		{ReadRepository, "[agents.claude]\nmodel = 'x'", "it belongs at the top level of config.toml"},
		{ReadRepository, "[checks.a]\nwrite = 'go.sum'", `the nearest known one is "writes"`},
	} {
		if _, err := c.read("file", strings.NewReader(c.text), profiles); err == nil || !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestPrecedence(t *testing.T) {
	user := parse(t, ReadUser, "[sandbox]\nbackend = 'docker'\nmemory = '1g'\nenv = 'U'\n[scope]\nhide = 'u'\nwrite = 'u'")
	settings := Resolve(user, parse(t, ReadRepository, sample))
	if settings.Backend != "docker" || settings.Limits.Memory != 1<<30 || settings.Scope[0] != "src" || settings.Env[0] != "U" {
		t.Errorf("from the files: %+v", settings)
	}
	place := Place{Root: "/repo", Folder: "sub"}
	flags := run.Flags{
		"memory": {"8g"}, "hide": {"f"}, "scope": {"x", "/repo/y"},
		"check": {"zeta"}, "check-cmd": {"/bin/true", "true"}, "check-timeout": {"1s"},
	}
	testenv.Must(t, Override(&settings, flags, place))
	testenv.Must(t, PickChecks(&settings, flags, place))
	var checks []string
	for _, check := range settings.Checks {
		checks = append(checks, check.Name+":"+check.Dir+":"+check.Timeout.String())
	}
	got := strings.Join(slices.Concat(settings.Hide, settings.Scope, checks), " ")
	if want := "**/u **/*.tfvars **/f sub/x y zeta::1s true:sub:1s true-2:sub:1s"; got != want || settings.Limits.Memory != 8<<30 {
		t.Errorf("got %q, want %q", got, want)
	}
	if empty := Resolve(File{}, parse(t, ReadRepository, "scope.write = []")); empty.Scope.Match("a") {
		t.Error("an empty scope allows a change")
	}
}

func TestTrustOutlivesNewWordsForAWidening(t *testing.T) {
	widening := Widenings(File{}, parse(t, ReadRepository, "scope.public = '/a'\nsetup = {run = 'make', hosts = 'b.org'}"))
	trusted := sha256.Sum256([]byte("[\"run `make` with a line to b.org\" \"treat a as no secret\"]"))
	if widening.Digest != hex.EncodeToString(trusted[:]) {
		t.Errorf("a user would be asked again about %q", widening.Lines)
	}
}

func TestWhatNeedsTrust(t *testing.T) {
	digests := map[string]bool{}
	for text, needs := range map[string]bool{
		sample: false, "sandbox.seccomp = 'default'": false,
		"sandbox.env = 'A'": true, "sandbox.env = ['A', 'B']": true, "sandbox.mounts = '/usr/share'": true, "scope.public = '.env'": true,
		"sandbox.seccomp = 'ALLOW.json'": true,
	} {
		widening := Widenings(File{}, parse(t, ReadRepository, text))
		if got := len(widening.Lines) > 0; got != needs || needs && digests[widening.Digest] {
			t.Errorf("%q: got %+v", text, widening)
		}
		digests[widening.Digest] = true
	}
	strict := parse(t, ReadUser, "sandbox.seccomp = 'KILL.json'")
	if len(Widenings(strict, parse(t, ReadRepository, "sandbox.seccomp = 'default'")).Lines) == 0 {
		t.Error("a repository can replace the user's profile unasked")
	}
	edited := parse(t, ReadRepository, "sandbox.seccomp = 'ALLOW.json'")
	edited.layer.Seccomp.Rules = strict.layer.Seccomp.Rules
	if digests[Widenings(File{}, edited).Digest] {
		t.Error("trust outlives an edit to the profile")
	}
}
