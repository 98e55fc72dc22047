package mail

import (
	"encoding/json"
	"fmt"

	"github.com/durajet/durajet/pkg/events"
)

// Query is a question for an instance's code. Its owner answers with a Verdict, or with nothing if it is
// to be asked again.
type Query struct {
	Instance string          `json:"instance"`
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input,omitzero"`
}

// CheckQueryPayload says why a payload cannot be a query's input or answer, which are never stored.
func CheckQueryPayload(payload []byte) error {
	if len(payload) > events.MaxInline {
		return fmt.Errorf("payload is too large for a query: %d bytes; the limit is %d KiB", len(payload), events.MaxInline>>10)
	}
	return nil
}
