package inputs

import (
	"encoding/base64"
	"fmt"
	"testing"
)

func TestHiddenTextIsMaskedInEveryFormThatAMessageGivesIt(t *testing.T) {
	// A Secret that was made from a file ends in a newline.
	const secret = "pass\"word\n"
	for _, form := range []string{"pass\"word", `pass\"word`, base64.StdEncoding.EncodeToString([]byte(secret))} {
		if got := (Hidden{secret, "1"}).Redact(fmt.Sprintf("line 1 refuses %s", form)); got != "line 1 refuses ***" {
			t.Errorf("%s became %q", form, got)
		}
	}
}
