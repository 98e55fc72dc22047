package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/durajet/durajet/internal/codec"
)

// CleanPayload checks JSON that a person or another program wrote, and returns the part of it that is left
// without a byte order mark or surrounding space. No text at all is no payload.
func CleanPayload(text []byte) (json.RawMessage, error) {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	if len(text) == 0 {
		return nil, nil
	}
	if err := CheckPayload(text); err != nil {
		return nil, err
	}
	if !utf8.Valid(text) {
		return nil, errors.New("not JSON: the text is not UTF-8")
	}
	if !jsontext.Value(text).IsValid(codec.Options) {
		return nil, fmt.Errorf("not JSON: %w", json.Unmarshal(text, new(json.RawMessage)))
	}
	return text, nil
}

// EncodePayload turns an input, result or event into JSON, within the limits.
func EncodePayload[T any](value T) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(&value); err != nil {
		return nil, err
	}
	payload := out.Bytes()[:out.Len()-1] // without Encode's newline
	if IsEncoded(payload) {              // spelt another way, the same value is not taken for a codec's
		payload = bytes.Replace(payload, []byte("$"), []byte(`\u0024`), 1)
	}
	return payload, CheckPayload(payload)
}

// DecodePayload reads an input, result or event. No payload gives the zero value.
func DecodePayload[T any](payload json.RawMessage) (value T, err error) {
	if len(payload) > 0 {
		err = json.Unmarshal(payload, &value)
	}
	return value, err
}

// CheckPayload says which limit a payload is past.
func CheckPayload(payload []byte) error {
	if len(payload) > MaxPayload && (!IsEncoded(payload) || len(payload) > MaxEncoded) {
		return TooLarge(len(payload))
	}
	if bytes.Count(payload, []byte("["))+bytes.Count(payload, []byte("{")) <= MaxNesting {
		return nil
	}
	// JSON that is just shallow enough to parse alone would not parse inside a history.
	tokens := jsontext.NewDecoder(bytes.NewBuffer(payload), codec.Options)
	for _, err := tokens.ReadToken(); err == nil; _, err = tokens.ReadToken() {
		if tokens.StackDepth() > MaxNesting {
			return fmt.Errorf("payload is nested too deeply; the limit is %d levels", MaxNesting)
		}
	}
	return nil
}

// TooLarge is the error of a payload of this many bytes.
func TooLarge(size int) error {
	return fmt.Errorf("payload is too large: %d bytes; the limit is %d MiB", size, MaxPayload>>20)
}
