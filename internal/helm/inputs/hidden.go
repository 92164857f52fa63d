package inputs

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/skerry-dev/skerry/internal/helm/values"
)

// shortestHidden keeps a value such as "1" from blotting out a whole message.
const shortestHidden = 4

// Hidden is text that no message may show. Helm's errors and the API server's
// quote the values that they refuse.
type Hidden []string

// Redact removes the hidden text from a message: plain, quoted or in base64.
func (h Hidden) Redact(message string) string {
	var forms []string
	encode := base64.StdEncoding.EncodeToString
	for _, whole := range h {
		if text := strings.TrimSpace(whole); len(text) >= shortestHidden {
			quoted := strconv.Quote(text)
			forms = append(forms, text, quoted[1:len(quoted)-1], encode([]byte(text)), encode([]byte(whole)))
		}
	}
	// The longest first, or a secret that holds another would show in part.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		message = strings.ReplaceAll(message, form, "***")
	}
	return message
}

func (h *Hidden) addLeaves(node any) {
	switch node := node.(type) {
	case values.Values:
		for _, child := range node {
			h.addLeaves(child)
		}
	case []any:
		for _, child := range node {
			h.addLeaves(child)
		}
	case string:
		*h = append(*h, node)
	case float64:
		*h = append(*h, strconv.FormatFloat(node, 'f', -1, 64))
	}
}
