package seccomp

import (
	"fmt"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"
)

// comparison says how an operator compares a 64-bit argument, one half at a time.
type comparison struct {
	ifHighAbove, ifHighBelow bool         // the outcome when the upper halves differ
	low                      bpf.JumpTest // the test on the lower half when they do not
}

var comparisons = map[specs.LinuxSeccompOperator]comparison{
	specs.OpEqualTo:      {false, false, bpf.JumpEqual},
	specs.OpMaskedEqual:  {false, false, bpf.JumpEqual},
	specs.OpNotEqual:     {true, true, bpf.JumpNotEqual},
	specs.OpGreaterThan:  {true, false, bpf.JumpGreaterThan},
	specs.OpGreaterEqual: {true, false, bpf.JumpGreaterOrEqual},
	specs.OpLessThan:     {false, true, bpf.JumpLessThan},
	specs.OpLessEqual:    {false, true, bpf.JumpLessOrEqual},
}

func checkTest(test specs.LinuxSeccompArg) error {
	if _, ok := comparisons[test.Op]; !ok {
		return fmt.Errorf("unknown operator %q", test.Op)
	}
	if test.Index > 5 {
		return fmt.Errorf("argument index %d is not between 0 and 5", test.Index)
	}
	return nil
}

// decide returns the verdict of the first rule whose tests hold.
func decide(rules []rule, fallback uint32, narrow bool) code {
	var body code
	for _, r := range rules {
		block := returning(r.verdict)
		if len(r.tests) == 0 {
			return append(body, block...)
		}
		for _, test := range slices.Backward(r.tests) {
			block = slices.Concat(guard(test, uint8(len(block)), narrow), block)
		}
		body = append(body, block...)
	}
	return append(body, returning(fallback)...)
}

// guard falls through if the test holds, and otherwise skips the next skip instructions.
func guard(test specs.LinuxSeccompArg, skip uint8, narrow bool) code {
	compare, want := comparisons[test.Op], test.Value
	if test.Op == specs.OpMaskedEqual {
		want = test.ValueTwo & test.Value
	}
	half := func(shift uint32) code {
		loaded := load(argumentsOffset + 8*uint32(test.Index) + shift/8) // both architectures are little-endian
		if test.Op == specs.OpMaskedEqual {
			loaded = append(loaded, bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: uint32(test.Value >> shift)})
		}
		return loaded
	}
	low := append(half(0), bpf.JumpIf{Cond: compare.low, Val: uint32(want), SkipFalse: skip})
	if narrow {
		return low
	}
	past := func(holds bool) uint8 {
		if holds {
			return uint8(len(low))
		}
		return uint8(len(low)) + skip
	}
	return slices.Concat(half(32), code{
		bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: uint32(want >> 32), SkipTrue: 1 + past(compare.ifHighAbove)},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(want >> 32), SkipFalse: past(compare.ifHighBelow)},
	}, low)
}
