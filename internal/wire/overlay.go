package wire

import "strings"

// EscapeLayer quotes a path for an overlay's mount options.
var EscapeLayer = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `:`, `\:`).Replace

// UnescapeLayer undoes EscapeLayer.
var UnescapeLayer = strings.NewReplacer(`\\`, `\`, `\,`, `,`, `\:`, `:`).Replace
