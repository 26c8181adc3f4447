package images

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"aether/internal/testenv"
	"aether/sandbox"
)

func TestFindGoReadsFilesAndRunsNothing(t *testing.T) {
	dir := testenv.Dir(t)
	downloaded := "cache/golang.org/toolchain@v0.0.1-go1.30.0.linux-" + runtime.GOARCH
	testenv.Shell(t, dir, `root() { mkdir -p $1/bin $1/pkg/tool; echo $2 >$1/VERSION; echo 'touch ran' >$1/bin/go; chmod +x $1/bin/go; }
		root project/go go1.1; root project/x.linux-`+runtime.GOARCH+` go1.99; root real go1.22.3; root `+downloaded+` go1.30.0
		mkdir shims links; cp real/bin/go shims; ln -s ../real/bin/go links; echo GOMODCACHE=$PWD/cache >env`)
	t.Setenv("PATH", dir+"/project/go/bin:"+dir+"/shims:"+dir+"/links")
	t.Setenv("GOENV", dir+"/env")
	t.Setenv("GOMODCACHE", "")
	for goMod, want := range map[string]string{
		"go 1.21\ntoolchain go1.99-/../../../project/x": "real",
		"": "real", "go 1.21": "real", "go 1.31": "real", "go 1.30": downloaded, "go 1.21\ntoolchain go1.30.0": downloaded,
	} {
		if got := FindGo(dir+"/project", []byte(goMod)); got == nil || got.Root != dir+"/"+want {
			t.Errorf("%q: got %+v, want %s", goMod, got, want)
		}
	}
}

func TestAPrivateFolderUnderUsrIsCovered(t *testing.T) {
	image, err := Host([]Toolchain{{Root: "/usr/share/doc"}, {Root: "/usr/lib"}}, []string{"/usr/share", t.TempDir()})
	testenv.Must(t, err)
	got := image.Mounts[len(image.Mounts)-2:]
	if want := []sandbox.Mount{{Kind: sandbox.Memory, Target: "/usr/share"}, {Source: "/usr/share/doc", Target: "/usr/share/doc"}}; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAShelfKeepsWhatIsInUse(t *testing.T) {
	shelf := Shelf{Dir: t.TempDir(), Keep: 1}
	put := func(name, day string) *Shelved {
		shelved, err := shelf.Put(name, func(path string) error {
			testenv.Shell(t, "/", "mkdir "+path+"; touch -d 2001-01-0"+day+" "+path)
			return nil
		})
		testenv.Must(t, err)
		return shelved
	}
	used := put("used", "1")
	defer used.Close()
	put("old", "2").Close()
	put("new", "3").Close()
	newest := shelf.Newest()
	defer newest.Close()
	if entries, _ := os.ReadDir(shelf.Dir); len(entries) != 2 || entries[1].Name() != "used" || newest.Path != shelf.Dir+"/new" {
		t.Errorf("the shelf has %v, and the newest is %s", entries, newest.Path)
	}
}
