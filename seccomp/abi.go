package seccomp

import (
	"maps"

	"github.com/elastic/go-seccomp-bpf/arch"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// abi is one way of making system calls, with its own numbers.
type abi struct {
	name   specs.Arch
	table  *arch.Info
	narrow bool // arguments have 32 bits; the upper half of a register means nothing
}

// abis lists, for each GOARCH, the native ABI and then the others that its kernel may offer.
var abis = map[string][]abi{
	"amd64": {{specs.ArchX86_64, arch.X86_64, false}, {specs.ArchX32, arch.X32, true}, {specs.ArchX86, arch.I386, true}},
	"arm64": {{specs.ArchAARCH64, aarch64, false}, {specs.ArchARM, arch.ARM, true}},
}

// aarch64 is the library's table, but for one call which that names otherwise than the kernel and every profile do.
var aarch64 = renamed(*arch.AARCH64, "fstatat", "newfstatat")

func renamed(table arch.Info, from, to string) *arch.Info {
	number := table.SyscallNames[from]
	table.SyscallNames, table.SyscallNumbers = maps.Clone(table.SyscallNames), maps.Clone(table.SyscallNumbers)
	delete(table.SyscallNames, from)
	table.SyscallNames[to], table.SyscallNumbers[number] = number, to
	return &table
}

func (a abi) number(name string) (uint32, bool) {
	number, ok := a.table.SyscallNames[name]
	return uint32(number | a.table.SeccompMask), ok
}

func isKnown(name string) bool {
	for _, family := range abis {
		for _, a := range family {
			if _, ok := a.number(name); ok {
				return true
			}
		}
	}
	return false
}
