package seccomp

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/elastic/go-seccomp-bpf/arch"
	docker "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

type call struct {
	table  *arch.Info
	number int
	args   [6]uint64
}

var tables = map[string]map[specs.Arch]*arch.Info{
	"amd64": {"": arch.X86_64, specs.ArchX86: arch.I386, specs.ArchX32: arch.X32},
	"arm64": {"": aarch64, specs.ArchARM: arch.ARM},
}

// plainReading is the package comment as code. It shares nothing with the compiler.
func plainReading(profile *Profile, goarch string, c call) uint32 {
	listed := false
	for name, table := range tables[goarch] {
		listed = listed || table == c.table && (name == "" || slices.Contains(profile.Architectures, name))
	}
	if !listed {
		return unix.SECCOMP_RET_KILL_PROCESS
	}
	highest := -1
	var matched []specs.LinuxSyscall
	for _, rule := range profile.Syscalls {
		for _, name := range rule.Names {
			if number, ok := c.table.SyscallNames[name]; ok {
				highest = max(highest, number)
				if number == c.number && argumentsMatch(rule.Args, c) {
					matched = append(matched, rule)
				}
			}
		}
	}
	for _, action := range strictestFirst {
		for _, rule := range matched {
			if rule.Action == action {
				return encode(action, rule.ErrnoRet)
			}
		}
	}
	if profile.DefaultAction == specs.ActErrno && highest >= 0 && c.number > highest {
		return encode(specs.ActErrno, new(uint(unix.ENOSYS)))
	}
	return encode(profile.DefaultAction, profile.DefaultErrnoRet)
}

var strictestFirst = []specs.LinuxSeccompAction{specs.ActKillProcess, specs.ActKill, specs.ActTrap, specs.ActErrno, specs.ActLog, specs.ActAllow}

func encode(action specs.LinuxSeccompAction, errno *uint) uint32 {
	verdict := []uint32{0x80000000, 0, 0x30000, 0x50000, 0x7ffc0000, 0x7fff0000}[slices.Index(strictestFirst, action)]
	switch {
	case action != specs.ActErrno:
		return verdict
	case errno == nil:
		return verdict | 1
	}
	return verdict | uint32(*errno)
}

func argumentsMatch(tests []specs.LinuxSeccompArg, c call) bool {
	held, seen, repeated := 0, map[uint]bool{}, false
	for _, test := range tests {
		repeated, seen[test.Index] = repeated || seen[test.Index], true
		got, value, second := c.args[test.Index], test.Value, test.ValueTwo
		if c.table != arch.X86_64 && c.table != aarch64 {
			got, value, second = got&math.MaxUint32, value&math.MaxUint32, second&math.MaxUint32
		}
		if map[specs.LinuxSeccompOperator]bool{
			specs.OpEqualTo: got == value, specs.OpNotEqual: got != value, specs.OpMaskedEqual: got&value == second&value,
			specs.OpLessThan: got < value, specs.OpLessEqual: got <= value, specs.OpGreaterThan: got > value, specs.OpGreaterEqual: got >= value,
		}[test.Op] {
			held++
		}
	}
	return held == len(tests) || repeated && held > 0
}

type fataler interface {
	Fatalf(format string, args ...any)
}

// interpret returns the compiled filter as a function.
func interpret(t fataler, profile *Profile, goarch string) func(call) uint32 {
	raw, err := Compile(profile, goarch)
	if err != nil {
		t.Fatalf("compile: %v", err)
	}
	program, _ := bpf.Disassemble(raw)
	vm, err := bpf.NewVM(program)
	if err != nil {
		t.Fatalf("load: %v", err)
	}
	return func(c call) uint32 {
		// The VM loads big-endian words, and the kernel has each argument's lower word first.
		words := []uint32{uint32(c.number | c.table.SeccompMask), uint32(c.table.ID), 0, 0}
		for _, arg := range c.args {
			words = append(words, uint32(arg), uint32(arg>>32))
		}
		data, _ := binary.Append(nil, binary.BigEndian, words)
		verdict, err := vm.Run(data)
		if err != nil {
			t.Fatalf("run: %v", err)
		}
		return uint32(verdict)
	}
}

var allTables = []*arch.Info{arch.X86_64, arch.I386, arch.X32, aarch64, arch.ARM}

func TestRealProfilesMatchAPlainReading(t *testing.T) {
	ours, err := Default()
	if err != nil {
		t.Fatal(err)
	}
	dockers, err := docker.GetDefaultProfile(withoutCapabilities())
	if err != nil {
		t.Fatal(err)
	}
	dockers.Architectures = []specs.Arch{specs.ArchX86, specs.ArchX32, specs.ArchARM}
	edges := []uint64{0, 1, 2, 3, 4, 8, 9, 10, 16, 38, 40, 0x20000, unix.CLONE_NEWUSER, math.MaxUint32, 1 << 32, 1<<32 | 8, math.MaxUint64}
	for _, profile := range []*Profile{ours, dockers, Allowing(ours, []string{"clone", "ptrace"})} {
		for goarch := range tables {
			filter := interpret(t, profile, goarch)
			for _, table := range allTables {
				for number := range 600 {
					for _, edge := range edges {
						for _, c := range []call{{table, number, [6]uint64{edge}}, {table, number, [6]uint64{16, 0, edge}}} {
							if name := table.SyscallNumbers[number]; edge > 1 && name != "socket" && name != "clone" && name != "personality" {
								continue
							}
							if got, want := filter(c), plainReading(profile, goarch, c); got != want {
								t.Fatalf("%s, %s call %d%v: got %#x, want %#x", goarch, table.Name, number, c.args, got, want)
							}
						}
					}
				}
			}
		}
	}
}

func TestRandomProfilesMatchAPlainReading(t *testing.T) {
	names := []string{"read", "write", "open", "close", "personality", "clone", "socket", "futex", "rseq", "clone3", "unknown"}
	half := rapid.SampledFrom([]uint64{0, 1, 2, 0x7fffffff, 0x80000000, math.MaxUint32})
	value := rapid.Custom(func(t *rapid.T) uint64 { return half.Draw(t, "high")<<32 | half.Draw(t, "low") })
	action, errno := rapid.SampledFrom(strictestFirst), rapid.Ptr(rapid.UintRange(0, 4095), true)
	test := rapid.Custom(func(t *rapid.T) specs.LinuxSeccompArg {
		operators := []specs.LinuxSeccompOperator{specs.OpEqualTo, specs.OpNotEqual, specs.OpMaskedEqual, specs.OpLessThan, specs.OpLessEqual, specs.OpGreaterThan, specs.OpGreaterEqual}
		return specs.LinuxSeccompArg{Index: rapid.UintRange(0, 5).Draw(t, "index"), Op: rapid.SampledFrom(operators).Draw(t, "op"), Value: value.Draw(t, "value"), ValueTwo: value.Draw(t, "second")}
	})
	rule := rapid.Custom(func(t *rapid.T) specs.LinuxSyscall {
		return specs.LinuxSyscall{
			Names:  rapid.SliceOfN(rapid.SampledFrom(names), 1, 2).Draw(t, "names"),
			Action: action.Draw(t, "action"), ErrnoRet: errno.Draw(t, "errno"), Args: rapid.SliceOfN(test, 0, 6).Draw(t, "args"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		profile := &Profile{
			DefaultAction: action.Draw(t, "default"), DefaultErrnoRet: errno.Draw(t, "errno"), Syscalls: rapid.SliceOfN(rule, 0, 16).Draw(t, "rules"),
			Architectures: rapid.SliceOfN(rapid.SampledFrom([]specs.Arch{specs.ArchX86, specs.ArchX32, specs.ArchARM}), 0, 3).Draw(t, "abis"),
		}
		arguments := rapid.SliceOfN(rapid.SliceOfN(value, 6, 6), 20, 20).Draw(t, "arguments")
		for goarch := range tables {
			filter := interpret(t, profile, goarch)
			for _, table := range allTables {
				for _, name := range names {
					for i, args := range arguments {
						c := call{table, table.SyscallNames[name] + i/19, [6]uint64(args)}
						if got, want := filter(c), plainReading(profile, goarch, c); got != want {
							t.Fatalf("%s, %s %s%v: got %#x, want %#x", goarch, table.Name, name, c.args, got, want)
						}
					}
				}
			}
		}
	})
}

// x86-64 has every call that arm64 has, so a name that only arm64 knows is a slip, and no profile would allow that call.
func TestARM64GetsTheCallsThatAMD64Does(t *testing.T) {
	profile, _ := Default()
	onARM, onAMD := interpret(t, profile, "arm64"), interpret(t, profile, "amd64")
	for number, name := range aarch64.SyscallNumbers {
		if number == 244 || number >= 403 && number <= 423 { // the table also has a placeholder, and the calls for 64-bit times on 32-bit CPUs
			continue
		}
		twin, known := arch.X86_64.SyscallNames[name]
		if !known || onARM(call{table: aarch64, number: number}) != onAMD(call{table: arch.X86_64, number: twin}) {
			t.Errorf("%s fares otherwise on arm64", name)
		}
	}
	const newfstatat = 79
	if onARM(call{table: aarch64, number: newfstatat}) != unix.SECCOMP_RET_ALLOW {
		t.Error("stat is denied on arm64")
	}
}

func TestDefaultIsTighterThanDockers(t *testing.T) {
	profile, _ := Default()
	dockers, _ := docker.GetDefaultProfile(withoutCapabilities())
	var withheld []string
	for number, name := range arch.X86_64.SyscallNumbers {
		for first := range uint64(46) {
			c := call{arch.X86_64, number, [6]uint64{first}}
			ours, theirs := plainReading(profile, "amd64", c) == unix.SECCOMP_RET_ALLOW, plainReading(dockers, "amd64", c) == unix.SECCOMP_RET_ALLOW
			if ours && !theirs {
				t.Errorf("%s(%d) is allowed, and Docker denies it", name, first)
			} else if theirs && !ours {
				withheld = append(withheld, name)
			}
		}
	}
	for _, name := range []string{"ptrace", "process_vm_writev", "vmsplice", "socket"} {
		if !slices.Contains(withheld, name) {
			t.Errorf("%s is as open as under Docker", name)
		}
	}
}

func TestParse(t *testing.T) {
	rule := func(fields string) string {
		return `{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{` + fields + `}]}`
	}
	const deny = `"names": ["mkdir"], "action": "SCMP_ACT_ERRNO"`
	for text, want := range map[string]string{
		rule(deny):                      "",
		"\ufeff" + rule(deny) + "\r\n":  "",
		rule(deny + `, "errno": "EIO"`): "",
		"":                              "ends too early",
		"{":                             "ends too early",
		"{\n\n,}":                       "line 3",
		"{}":                            "defaultAction is missing",
		"null":                          "defaultAction is missing",
		`{"defaultAction": "ALLOW"}`:    `"ALLOW" is not one of`,
		`{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [null]}`:    "names no system call",
		rule(deny + `, "arg": []`):                                   `"arg"`,
		rule(deny + `, "errnoRet": 70000`):                           "70000",
		rule(deny + `, "args": [{"index": 6, "op": "SCMP_CMP_EQ"}]`): "index 6",
		rule(deny + `, "args": [{"op": "EQ"}]`):                      `"EQ"`,
		rule(`"names": ["mkdri"], "action": "SCMP_ACT_ERRNO"`):       `"mkdri"`,
		rule(`"names": ["mkdir"], "action": "SCMP_ACT_NOTIFY"`):      "NOTIFY",
		strings.Repeat(" ", 1<<20) + rule(deny):                      "1 MiB",
	} {
		_, err := Parse(strings.NewReader(text))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}
