package events_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/events"
)

// headed is a codec that trusts its input to have a header.
type headed struct{}

func (headed) Encode(plain []byte) ([]byte, error) {
	return append([]byte("0123456789"), plain...), nil
}
func (headed) Decode(encoded []byte) ([]byte, error) { return encoded[10:], nil }

func TestACodecThatPanicsOnGarbageGivesAnError(t *testing.T) {
	_, err := events.Open(headed{}, []byte(`{"$encoded":"AAAA"}`))
	require.ErrorIs(t, err, events.ErrUndecodable)
}
