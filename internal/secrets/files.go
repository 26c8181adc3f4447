package secrets

import (
	"bytes"
	"io"
	"path"
	"slices"
	"strings"

	"aether/internal/lazy"

	"aether/internal/files"
	"aether/internal/pattern"
)

// Hider decides which files are hidden: kept out of every baseline, store and sandbox.
type Hider struct {
	Hide   pattern.Set `json:"hide,omitempty"`
	Public pattern.Set `json:"public,omitempty"`
}

// Traits are what a Hider needs to know of a file besides its path.
type Traits struct {
	Tracked    bool
	Credential bool // HoldsCredential says so
	Secret     bool // git-crypt encrypts it, or a hidden link leads to it
}

// Hides reports whether the file at path is hidden.
func (h Hider) Hides(path string, traits Traits) bool {
	hidden := traits.Secret || h.Hide.MatchAnyCase(path) ||
		(traits.Credential || hasCredentialName(path)) && (!traits.Tracked || !isFixture(path))
	return hidden && !h.Public.Match(path)
}

var (
	credentialFiles = []string{
		".netrc", "_netrc", ".git-credentials", ".pgpass", ".my.cnf", ".vault-token", ".s3cfg", ".boto", ".dockercfg",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk", "credentials.tfrc.json",
		".aws/credentials", ".cargo/credentials", ".cargo/credentials.toml", ".docker/config.json", ".gem/credentials",
		".kube/config", "config/master.key",
	}
	keyStores   = []string{".p12", ".pfx", ".jks", ".ppk", ".kdbx"}
	templates   = []string{".example", ".sample", ".template"}
	testFolders = []string{"test", "tests", "testdata", "test-data", "test_data", "__tests__", "spec", "fixtures", "__fixtures__"}
)

func hasCredentialName(file string) bool {
	file = strings.ToLower(file)
	name, extension := path.Base(file), path.Ext(file)
	if name == ".env" || strings.HasPrefix(name, ".env.") {
		return !IsTemplate(name)
	}
	return slices.Contains(keyStores, extension) || slices.ContainsFunc(credentialFiles, func(known string) bool {
		rest, ok := strings.CutSuffix(file, known)
		return ok && (rest == "" || rest[len(rest)-1] == '/')
	})
}

// IsTemplate reports whether a file's name says that it is an example to copy.
func IsTemplate(file string) bool { return slices.Contains(templates, strings.ToLower(path.Ext(file))) }

func isFixture(file string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(path.Dir(file)), "/"), func(folder string) bool { return slices.Contains(testFolders, folder) })
}

// HeadSize is how much of a file HoldsCredential wants to see.
const HeadSize = 32 << 10

var (
	keyLine            = lazy.Regexp(`(?m)^(-----BEGIN[ A-Z0-9]*PRIVATE KEY( BLOCK)?-----\r?$|PuTTY-User-Key-File-|AGE-SECRET-KEY-1)`)
	keyFileStart       = lazy.Regexp(`^\s*(-----BEGIN |Bag Attributes|PuTTY-|AGE-|# created: )`)
	accountKey         = lazy.Regexp(`"private_key"\s*:\s*"-----BEGIN`)
	registryLogin      = lazy.Regexp(`(?im)^[^#;\n]*(_authToken|_auth|password|npmAuthToken|npmAuthIdent)"?([ \t]*[=:][ \t]*["']?|[ \t]+")[^\s"'$]`)
	literalURLPassword = lazy.Regexp(`://[^\s/:@]*:[^\s/@$][^\s/@]*@`)
	registryFiles      = []string{".npmrc", ".yarnrc", ".yarnrc.yml", ".pypirc", "pip.conf"}
)

// HoldsCredential reports whether a file that starts with head is a private key, or settings with a login in them.
// A document or a program that merely quotes a key is neither.
func HoldsCredential(file string, head []byte) bool {
	if len(head) > 0 && head[0] >= 0xef { // perhaps a byte order mark
		head, _ = io.ReadAll(files.Text(bytes.NewReader(head)))
	}
	name := strings.ToLower(path.Base(file))
	switch extension := path.Ext(name); {
	case slices.Contains(registryFiles, name):
		return registryLogin().Match(head) || literalURLPassword().Match(head)
	case !bytes.Contains(head, []byte("KEY")) && !bytes.HasPrefix(head, []byte("PuTTY")):
		return false
	case extension == ".json" && accountKey().Match(head):
		return true
	default:
		return (extension == ".pem" || extension == ".key" || keyFileStart().Match(head)) && keyLine().Match(head)
	}
}
