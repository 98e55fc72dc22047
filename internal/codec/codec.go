// Package codec holds the JSON settings of the engine's own messages.
package codec

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Options let through whatever encoding/json accepts, because users' payloads and error texts ride inside.
var Options = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.PreserveRawStrings(true),
)

// Marshal encodes one of the engine's messages.
func Marshal[T any](v *T) ([]byte, error) { return json.Marshal(v, Options) }

// Unmarshal decodes one of the engine's messages.
func Unmarshal[T any](data []byte) (*T, error) {
	v := new(T)
	return v, json.Unmarshal(data, v, Options)
}
