package events

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
)

// Codec changes payloads on their way to NATS and back, to encrypt or compress them. It must be safe for
// concurrent use, and must go on decoding whatever it has ever encoded. Package aesgcm has one.
type Codec interface {
	Encode(plain []byte) ([]byte, error)
	Decode(encoded []byte) ([]byte, error)
}

// ErrUndecodable is the error of a payload that needs a codec, or a key, that the process lacks.
var ErrUndecodable = errors.New("the payload cannot be decoded")

// A payload that has been through a codec is stored in an envelope, so that it is still JSON.
const (
	envelopeOpen  = `{"$encoded":"`
	envelopeClose = `"}`
	// MaxEncoded is the size of the envelope around the largest payload, with room for what a codec adds.
	MaxEncoded = (MaxPayload + 64<<10) / 3 * 4
)

// IsEncoded reports whether a payload is a codec's envelope.
func IsEncoded(payload []byte) bool {
	if !bytes.HasPrefix(payload, []byte(envelopeOpen)) {
		return false
	}
	rest := payload[len(envelopeOpen):]
	return bytes.HasSuffix(rest, []byte(envelopeClose)) && bytes.IndexByte(rest, '"') == len(rest)-len(envelopeClose)
}

// Seal puts a payload through a codec, if there is one.
func Seal(c Codec, payload json.RawMessage) (json.RawMessage, error) {
	if c == nil || len(payload) == 0 {
		return payload, nil
	}
	encoded, err := unpanicked(c.Encode, payload)
	if err != nil {
		return nil, fmt.Errorf("the codec failed: %w", err)
	}
	sealed := make([]byte, 0, len(envelopeOpen)+base64.StdEncoding.EncodedLen(len(encoded))+len(envelopeClose))
	sealed = append(base64.StdEncoding.AppendEncode(append(sealed, envelopeOpen...), encoded), envelopeClose...)
	return sealed, CheckPayload(sealed)
}

// Open undoes Seal. A payload that was never sealed passes, so that a codec can be added to a hub in use.
func Open(c Codec, payload json.RawMessage) (json.RawMessage, error) {
	if !IsEncoded(payload) {
		return payload, nil
	}
	if c == nil {
		return nil, fmt.Errorf("%w: it is encoded, and this process has no codec", ErrUndecodable)
	}
	plain, err := base64.StdEncoding.AppendDecode(nil, payload[len(envelopeOpen):len(payload)-len(envelopeClose)])
	if err == nil {
		plain, err = unpanicked(c.Decode, plain)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUndecodable, err)
	}
	return plain, nil
}

// unpanicked keeps a codec that panics on one publisher's bytes from stopping the process.
func unpanicked(code func([]byte) ([]byte, error), in []byte) (_ []byte, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the codec panicked with a %T", value) // the value could quote a payload
		}
	}()
	return code(in)
}
