// Package codec holds the JSON settings of the engine's own messages.
package codec

import (
	"errors"
	"fmt"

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

// Discreet is err as a log may have it. The errors of JSON quote names and values, which can be a payload's.
func Discreet(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("its JSON is malformed at byte %d", syntax.ByteOffset)
	}
	if meaning, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("its JSON has an unfit value at byte %d", meaning.ByteOffset)
	}
	return err
}
