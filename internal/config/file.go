package config

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"aether/internal/backend"
	"aether/internal/files"
	"aether/internal/pattern"
	"aether/internal/problem"
	"aether/internal/secrets"
	"aether/orchestrator/run"
)

// FileName is the repository's settings file, at its root.
const FileName = "aether.toml"

const maxFileSize = 1 << 20

// MaxChecks is how many checks a settings file may have.
const MaxChecks = 100

// File is a settings file. Its zero value sets nothing.
type File struct {
	layer run.Settings
	// minCoverage is the highest that a check's table has. The lines of all checks count towards it.
	minCoverage float64
	// The rest is only ever the user's.
	Agents     map[string]Agent
	Prices     run.Prices
	Retention  Retention
	Catalogues []string
	Telegram   Telegram
	Cluster    backend.Cluster
	// EncryptionKeyCommand prints the key of encrypted runs.
	EncryptionKeyCommand []string
}

// Telegram is how the user's bot is reached, and what it may do.
type Telegram struct {
	Decisions  bool // it offers buttons
	BaseURL    string
	KeyCommand []string
}

// Opener opens a file that a settings file names.
type Opener func(path string) (io.ReadCloser, error)

// ReadUser reads the user's config.toml.
func ReadUser(name string, content io.Reader, open Opener) (File, error) {
	var file File
	err := read(name, content, file.userKeys(source{open: open}))
	return file, err
}

// userKeys returns the keys at the top of config.toml.
func (f *File) userKeys(from source) keys {
	top := f.settingKeys(from, true)
	top["agents"] = f.readAgents
	top["prices"] = f.readPrices
	top["skills"] = keys{"catalogues": list(&f.Catalogues, ParseCatalogue)}.read
	top["kubernetes"] = clusterKeys(&f.Cluster).read
	top["gc"] = f.Retention.keys().read
	top["telegram"] = keys{
		"decisions":   onOrOff(func(on bool) { f.Telegram.Decisions = on }),
		"base_url":    one(&f.Telegram.BaseURL, parseURL),
		"key_command": command(&f.Telegram.KeyCommand, nil),
	}.read
	top["encryption"] = keys{"key_command": command(&f.EncryptionKeyCommand, nil)}.read
	return top
}

// ReadRepository reads a repository's aether.toml.
func ReadRepository(name string, content io.Reader, open Opener) (File, error) {
	return readRepository("", name, content, open)
}

// readRepository is ReadRepository for a file whose relative mounts start at root.
func readRepository(root, name string, content io.Reader, open Opener) (File, error) {
	var file File
	err := read(name, content, file.repositoryKeys(source{open: open, root: root}))
	file.layer.MinCoverage = max(file.layer.MinCoverage, file.minCoverage)
	return file, err
}

// repositoryKeys returns the keys at the top of aether.toml.
func (f *File) repositoryKeys(from source) keys {
	top := f.settingKeys(from, false)
	top["checks"] = func(table value) error { return f.readChecks(table, from.open) }
	top["setup"] = f.readSetup
	top["services"] = f.readServices
	return top
}

// settingKeys returns the tables and keys of the settings that a user's file, or a repository's, may have.
func (f *File) settingKeys(from source, isUsers bool) keys {
	top := keys{}
	tables := map[string]keys{}
	for _, setting := range settings {
		if setting.key == "" || setting.userOnly && !isUsers {
			continue
		}
		read := func(v value) error { return f.readSetting(setting.value, v, from) }
		table, key, isInTable := strings.Cut(setting.key, ".")
		if !isInTable {
			top[setting.key] = read
			continue
		}
		if tables[table] == nil {
			tables[table] = keys{}
			top[table] = tables[table].read
		}
		tables[table][key] = read
	}
	return top
}

func (f *File) readSetting(b binding, v value, from source) error {
	texts := make([]string, 1)
	read := one(&texts[0], asIs)
	switch {
	case b.kind == Switch:
		read = onOrOff(func(on bool) { texts[0] = strconv.FormatBool(on) })
	case b.kind == List && !b.isSingleInFile:
		read = list(&texts, asIs)
	}
	if err := read(v); err != nil {
		return err
	}
	if err := b.read(&f.layer, from, texts); err != nil {
		return v.errorf("%w", err)
	}
	return nil
}

// read parses a settings file, and passes each of its top-level values to the reader in top.
func read(name string, content io.Reader, top keys) error {
	text, err := files.ReadText(content, maxFileSize)
	if err != nil {
		return problem.New(problem.Usage, "%s: %w", name, err)
	}
	// First, so that no later message can quote it.
	if found := secrets.Find(string(text), false); len(found) > 0 {
		before, _, _ := strings.Cut(string(text), found[0].Secret)
		line := 1 + strings.Count(before, "\n")
		return problem.New(problem.Usage, "%s:%d: this is a credential (%s)", name, line, found[0].Kind).
			Hint(credentialHint)
	}
	// The decoder would keep the CRs in a string of several lines, where a shell takes them for part of a word.
	document, err := parseTOML(name, bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	if err != nil {
		return err
	}
	return top.read(document)
}

const credentialHint = "keep it in an environment variable, and pass that with --secret-env NAME"

func fromRoot(text string) (string, error) { return pattern.Parse(text, "") }

// LoadUser reads the user's config.toml, which need not exist.
func LoadUser(path string) (File, error) {
	open := func(name string) (io.ReadCloser, error) { return os.Open(files.Resolve(filepath.Dir(path), name)) }
	return load(path, open, ReadUser)
}

// LoadRepository reads a repository's aether.toml, which need not exist. Open takes paths from the root.
func LoadRepository(root string, open Opener) (File, error) {
	return load(FileName, open, func(name string, content io.Reader, open Opener) (File, error) {
		return readRepository(root, name, content, open)
	})
}

func load(name string, open Opener, read func(string, io.Reader, Opener) (File, error)) (File, error) {
	content, err := open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, nil
	}
	if err != nil {
		return File{}, problem.New(problem.Usage, "cannot read the settings: %w", err).
			Hint("make %s a file that you can read", name)
	}
	defer content.Close()
	return read(name, content, open)
}
