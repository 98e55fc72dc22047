package events

import (
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits on what users hand in.
const (
	MaxInstanceID = 256      // bytes
	MaxName       = 128      // bytes
	MaxPayload    = 64 << 20 // bytes of JSON
	// MaxInline is the largest payload that travels in a NATS message of 1 MiB. Larger ones go through the object store.
	MaxInline       = 896 << 10
	MaxNesting      = 1000     // levels of JSON arrays and objects
	MaxCustomStatus = 16 << 10 // bytes of JSON
	MaxTags         = 32
	MaxTagValue     = 256 // bytes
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

// CheckTags says why tags cannot be those of an instance.
func CheckTags(tags map[string]string) error {
	if len(tags) > MaxTags {
		return fmt.Errorf("there are %d tags; the limit is %d", len(tags), MaxTags)
	}
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		switch value, err := tags[name], CheckName("tag", name); {
		case err != nil:
			return err
		case len(value) > MaxTagValue:
			return fmt.Errorf("tag %s is %d bytes; the limit is %d", name, len(value), MaxTagValue)
		case !utf8.ValidString(value):
			return fmt.Errorf("tag %s is not UTF-8 text", name)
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
