package seccomp

import (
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
	"arm64": {{specs.ArchAARCH64, arch.AARCH64, false}, {specs.ArchARM, arch.ARM, true}},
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
