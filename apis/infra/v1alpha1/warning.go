package v1alpha1

import "fmt"

// A Warning says what is not being done, although nothing was refused.
type Warning struct {
	// Reason is a code for programs. It stays the same in later releases.
	Reason string `json:"reason"`

	// Message is for people.
	Message string `json:"message"`
}

// Warnf returns a warning with a formatted message.
func Warnf(reason, format string, args ...any) Warning {
	return Warning{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Messages returns the warnings without their codes.
func Messages(warnings []Warning) []string {
	var messages []string
	for _, w := range warnings {
		messages = append(messages, w.Message)
	}
	return messages
}
