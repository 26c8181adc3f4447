package images

import (
	"bytes"
	"strings"
	"testing"

	"aether/internal/testenv"
)

func unpacked(t *testing.T, limit Limit, layers ...string) (dir string, err error) {
	dir = testenv.Dir(t)
	testenv.Shell(t, dir, "mkdir root outside; echo mine >outside/file")
	u := &unpacker{root: dir + "/root", limit: limit}
	for _, layer := range layers {
		if err = u.apply(bytes.NewReader(testenv.Tar(t, strings.Fields(strings.ReplaceAll(layer, "OUT", dir+"/outside"))...))); err != nil {
			break
		}
	}
	if got := testenv.Shell(t, dir, "ls . outside | xargs; cat outside/file; stat -c %h outside/file"); got != ".: outside root outside: file\nmine\n1\n" {
		t.Errorf("%q reached outside: %s", layers, got)
	}
	return dir, err
}

func TestLayersAddUp(t *testing.T) {
	for want, layers := range map[string][]string{
		"a:1 d/b:2":       {"a=1 d/ d/b=2 d/c=3 e/f=4", "d/.wh.c .wh.e .wh.absent"},
		"d/new:2 d/s/n:3": {"d/old=1 d/s/o=1", "d/new=2 d/s/n=3 d/.wh..wh..opq"},
		"a:2":             {"a=1", "a=2 .wh.a"},
		"a:2 b:1":         {"a=1 b=>a", "a=2"},
		"b:1":             {"a=1", "b=>/a .wh.a"},
		"d:2 f/x:2":       {"d/x=1 f=1", "d=2 f/ f/x=2"},
		"usr/lib/x:1":     {"usr/lib/ lib->/usr/lib", "lib/x=1 lib/y=1", "lib/.wh.y"},
		"lib/x:1":         {"usr/ lib->usr", "lib/ lib/x=1"},
		"up:1":            {"../../up=1"},
	} {
		dir, err := unpacked(t, DefaultLimit, layers...)
		testenv.Must(t, err)
		if got := testenv.Shell(t, dir+"/root", `find . -type f -perm -4000; find . -type f | sort | while read f; do echo "${f#./}:$(cat $f)"; done | xargs`); got != want+"\n" {
			t.Errorf("%q: got %q, want %q", layers, got, want)
		}
	}
}

func TestNoLayerReachesOutside(t *testing.T) {
	for _, layers := range [][]string{
		{"../outside/file=x"}, {"OUT/file=x"}, {"l->OUT l/file=x"}, {"l->../outside", "l/new=x l/.wh.file"}, {"l->OUT", "l/.wh..wh..opq"},
		{"l->OUT/file l=x"}, {"h=>../outside/file"}, {"l->OUT h=>l/file"}, {"l->OUT/file h=>l h=x"}, {".wh..."}, {"d/.wh.."}, {"l->l l/x=1"},
		{"d/a=1 d->OUT d/file=x"}, {"l->OUT d/a=1 d=>l d/file=x"},
	} {
		_, _ = unpacked(t, DefaultLimit, layers...)
	}
}

func TestAnImagePastTheLimitIsRefused(t *testing.T) {
	for _, layers := range [][]string{{"a=123456", "a=123456"}, {"a b c d e f"}, {"a/b/c/d/e/f"}} {
		if _, err := unpacked(t, Limit{Bytes: 10, Entries: 5}, layers...); err == nil || !strings.Contains(err.Error(), "over the limit") {
			t.Errorf("%q: %v", layers, err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add("d/ d/a=1 l->d h=>d/a", "l/.wh.a d/.wh..wh..opq l->OUT l/x=1")
	f.Add("a->../outside b->a/..", "b/outside/file=2 c=>b/outside/file")
	f.Fuzz(func(t *testing.T, lower, upper string) {
		if strings.ContainsAny(lower+upper, "<\x00") || strings.Contains(lower+upper, "/=") || strings.Contains(lower+upper, "/->") {
			t.Skip("the test cannot write that as an archive")
		}
		_, _ = unpacked(t, Limit{Bytes: 1 << 16, Entries: 200}, lower, upper)
	})
}
