package ops

import (
	"strings"
)

// Printable keeps a message, parts of which a tenant may have written, from
// steering the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || (r >= 0x7f && r < 0xa0) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\n", "; "))
}
