package events

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/durajet/durajet/internal/codec"
)

// Limits on what users hand in.
const (
	MaxInstanceID = 256       // bytes
	MaxName       = 128       // bytes
	MaxPayload    = 960 << 10 // bytes of JSON; with its envelope it fits a NATS message of 1 MiB
	MaxNesting    = 1000      // levels of JSON arrays and objects
)

// CheckName says why name cannot be that of a hub, orchestration, activity or event. The error calls it a what.
func CheckName(what, name string) error {
	foreign := func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}
	switch {
	case len(name) > MaxName:
		return fmt.Errorf("%s name is %d bytes; the limit is %d", what, len(name), MaxName)
	case name == "" || strings.ContainsFunc(name, foreign):
		return fmt.Errorf("%s name %q must match [A-Za-z0-9_-]+", what, name)
	}
	return nil
}

// CheckInstanceID says why id cannot be an instance id.
func CheckInstanceID(id string) error {
	switch {
	case len(id) > MaxInstanceID:
		return fmt.Errorf("instance id is too long: %d bytes; the limit is %d", len(id), MaxInstanceID)
	case strings.TrimSpace(id) == "":
		return errors.New("instance id is blank")
	case !utf8.ValidString(id):
		return fmt.Errorf("instance id %q is not UTF-8 text", id)
	}
	return nil
}

// CleanPayload checks JSON that a person or another program wrote, and returns it without a byte order
// mark or surrounding space. No text at all is no payload.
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
	var payload json.RawMessage
	if err := json.Unmarshal(text, &payload); err != nil {
		return nil, fmt.Errorf("not JSON: %w", err)
	}
	return payload, nil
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
	if len(payload) > MaxPayload {
		return fmt.Errorf("payload is too large: %d bytes; the limit is %d KiB", len(payload), MaxPayload>>10)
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

var idAlphabet = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// DeriveID makes an id of 120 bits that depends on parts alone, so that doing a thing again names the same thing.
func DeriveID(parts ...string) string {
	var text []byte
	for _, part := range parts {
		text = fmt.Appendf(text, "%d:%s", len(part), part)
	}
	sum := sha256.Sum256(text)
	return idAlphabet.EncodeToString(sum[:15])
}

// Clip shortens text to at most limit bytes of valid UTF-8, marking a cut.
func Clip(text string, limit int) string {
	const mark = "…"
	if text = strings.ToValidUTF8(text, "\ufffd"); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}
