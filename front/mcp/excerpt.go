package mcp

import (
	"bytes"
	"fmt"
	"strings"
)

// halfAnswer is how much of a long text's start, and of its end, an answer has.
const halfAnswer = 32 << 10

// excerpt keeps the start and the end of what is written to it.
type excerpt struct {
	head, tail []byte
	total      int
}

func (e *excerpt) Write(data []byte) (int, error) {
	taken := min(halfAnswer-len(e.head), len(data))
	e.head, e.tail, e.total = append(e.head, data[:taken]...), append(e.tail, data[taken:]...), e.total+len(data)
	e.tail = e.tail[max(len(e.tail)-halfAnswer, 0):]
	return len(data), nil
}

// String cuts between lines, since half a credential would not be recognised.
func (e *excerpt) String() string {
	head, tail, gap := e.head, e.tail, ""
	if len(head)+len(tail) < e.total {
		_, tail, _ = bytes.Cut(tail, []byte("\n"))
		head = head[:bytes.LastIndexByte(head, '\n')+1]
		gap = fmt.Sprintf("[%d bytes left out]\n", e.total-len(head)-len(tail))
	}
	return strings.ToValidUTF8(string(head)+gap+string(tail), "\uFFFD")
}
