package runlog

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"aether/internal/secrets"
	"aether/internal/testenv"
	"aether/orchestrator/run"
)

type transcript struct {
	strings.Builder
	lines atomic.Int64
}

func (t *transcript) Begin(step string) error { return t.Line("[" + step + "]") }

func (t *transcript) Line(text string) error {
	t.WriteString(text)
	t.lines.Add(int64(strings.Count(text, "\n")))
	return nil
}

func stored(t *testing.T, from io.Reader) string {
	t.Helper()
	dir := t.TempDir()
	var echoed strings.Builder
	log, err := Create(dir, "check a/b", []string{"hunter2"}, func(text string) { echoed.WriteString(text) })
	testenv.Must(t, err)
	_, err = io.Copy(log, struct{ io.Reader }{from})
	testenv.Must(t, err)
	testenv.Must(t, log.Close())
	var got transcript
	testenv.Must(t, Read(t.Context(), Dir{Path: dir}, nil, &got))
	if got.String() != "[check a/b]"+echoed.String() {
		t.Error("what is echoed is not what is stored")
	}
	return echoed.String()
}

func TestASecretSplitAcrossWritesIsRedacted(t *testing.T) {
	got := stored(t, iotest.OneByteReader(strings.NewReader("a hunter2\r\n"+testenv.Token+"\nunfinished hunter2")))
	if want := "a [redacted]\r\n[redacted]\nunfinished [redacted]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFloodKeepsItsHeadAndTail(t *testing.T) {
	for _, filler := range []string{"a line with hunter2\n", "words hunter2 ", "x"} {
		got := stored(t, strings.NewReader("first\n"+strings.Repeat(filler, (12<<20)/len(filler))+"\nlast "+testenv.Token+"\n"))
		if len(got) > 7<<20 || !strings.HasPrefix(got, "first\n") || !strings.HasSuffix(got, "\nlast [redacted]\n") || !strings.Contains(got, "left out]") {
			t.Errorf("%q: %d bytes, from %.20q to %q", filler, len(got), got, got[len(got)-30:])
		}
		if strings.Contains(got, "hunt") || strings.Contains(got, "ter2") {
			t.Errorf("%q: part of the secret is stored", filler)
		}
	}
}

func TestFollowing(t *testing.T) {
	dir := t.TempDir()
	var running atomic.Bool
	running.Store(true)
	var got transcript
	done := make(chan error)
	go func() { done <- Read(t.Context(), Dir{Path: dir}, running.Load, &got) }()
	for i, step := range []string{"one", "two"} {
		log, err := Create(dir, step, nil, nil)
		testenv.Must(t, err)
		fmt.Fprintln(log, "early")
		testenv.Until(t, "the follower has the line", func() bool { return got.lines.Load() > int64(2*i) })
		fmt.Fprintln(log, "late")
		testenv.Must(t, log.Close())
	}
	running.Store(false)
	testenv.Must(t, <-done)
	if want := "[one]early\nlate\n[two]early\nlate\n"; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}

func TestAChecksTestsAreKeptRedacted(t *testing.T) {
	var known secrets.Set
	known.Add("hunter2-hunter2")
	dir := t.TempDir()
	NewFolder(dir, &known, nil, nil).SaveTests("a.log", []run.Test{
		{Name: "a::b[hunter2-hunter2]", Outcome: run.TestFailed, Message: "got hunter2-hunter2"},
	})
	want := []run.Test{{Name: "a::b[[redacted]]", Outcome: run.TestFailed, Message: "got [redacted]"}}
	if got := Tests(Dir{Path: dir}, "a.log"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}
