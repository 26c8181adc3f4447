package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"aether/internal/config"
	"aether/internal/testenv"
)

func TestManyOpenANewDatabaseAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	var group errgroup.Group
	for range 16 {
		group.Go(func() error {
			store, err := Open(t.Context(), path)
			if err != nil {
				return err
			}
			defer store.Close()
			return store.Add(t.Context(), &Run{Repository: "/caf\xe9", Status: Verified}, config.Settings{}, "")
		})
	}
	testenv.Must(t, group.Wait())
	store, err := Open(t.Context(), path)
	testenv.Must(t, err)
	defer store.Close()
	runs, err := store.Runs(t.Context(), Query{Repository: "/caf\xe9"})
	if err != nil || len(runs) != 16 || runs[0].Repository != "/caf\xe9" {
		t.Errorf("got %d runs, %v", len(runs), err)
	}
	for _, file := range []string{path, path + "-wal"} {
		if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", file, info, err)
		}
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "runs.db")
	store, err := Open(t.Context(), path)
	testenv.Must(t, err)
	_, err = store.db.Exec("PRAGMA user_version = 99")
	testenv.Must(t, err)
	testenv.Must(t, store.Close())
	if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "version 99") {
		t.Errorf("got %v", err)
	}
}
