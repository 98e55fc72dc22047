package aesgcm_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/aesgcm"
)

func codecOf(t testing.TB, keys ...byte) *aesgcm.Codec {
	t.Helper()
	var all [][]byte
	for _, key := range keys {
		all = append(all, bytes.Repeat([]byte{key}, aesgcm.KeySize))
	}
	codec, err := aesgcm.New(all...)
	require.NoError(t, err)
	return codec
}

func encrypted(t testing.TB, codec *aesgcm.Codec, plain string) []byte {
	t.Helper()
	encoded, err := codec.Encode([]byte(plain))
	require.NoError(t, err)
	return encoded
}

func TestEqualPayloadsEncryptDifferentlyAndComeBack(t *testing.T) {
	codec := codecOf(t, 1)
	for _, plain := range []string{"", `"a card number"`} {
		first, second := encrypted(t, codec, plain), encrypted(t, codec, plain)

		assert.NotEqual(t, first[len(first)-16:], second[len(second)-16:])
		assert.NotContains(t, string(first), "card")
		decoded, err := codec.Decode(first)
		require.NoError(t, err)
		assert.Equal(t, plain, string(decoded))
	}
}

func TestNeighbouringStepsOfARotationReadEachOther(t *testing.T) {
	before, staged, rotated := codecOf(t, 1), codecOf(t, 1, 2), codecOf(t, 2, 1)
	for _, pair := range [][2]*aesgcm.Codec{{before, staged}, {staged, before}, {staged, rotated}, {rotated, staged}, {before, rotated}} {
		_, err := pair[1].Decode(encrypted(t, pair[0], "1"))
		require.NoError(t, err)
	}
	_, err := before.Decode(encrypted(t, rotated, "1"))
	require.ErrorContains(t, err, "needs the key with the fingerprint")
}

func TestAnyChangeToAnEncryptedPayloadIsAnError(t *testing.T) {
	codec := codecOf(t, 1)
	encoded := encrypted(t, codec, `"payload"`)
	for i := range encoded {
		changed := bytes.Clone(encoded)
		changed[i] ^= 1
		for _, damaged := range [][]byte{changed, encoded[:i]} {
			_, err := codec.Decode(damaged)
			require.Error(t, err, "byte %d", i)
		}
	}
}

func TestNewNamesTheKeyThatIsWrongAndKeepsItsOwnCopies(t *testing.T) {
	key := bytes.Repeat([]byte{1}, aesgcm.KeySize)
	_, err := aesgcm.New()
	require.ErrorContains(t, err, "no key")
	_, err = aesgcm.New(key, key[:16])
	require.ErrorContains(t, err, "key 2 is 16 bytes")

	codec, err := aesgcm.New(key)
	require.NoError(t, err)
	clear(key)
	_, err = codecOf(t, 1).Decode(encrypted(t, codec, "1"))
	require.NoError(t, err)
}

func BenchmarkRoundTripOf4KB(b *testing.B) {
	codec, plain := codecOf(b, 1), make([]byte, 4<<10)
	b.SetBytes(int64(len(plain)))
	for b.Loop() {
		encoded, err := codec.Encode(plain)
		if err == nil {
			_, err = codec.Decode(encoded)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
