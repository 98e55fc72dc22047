// Package aesgcm is a payload codec that encrypts with AES-256-GCM, under keys that can be rotated.
package aesgcm

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
)

// KeySize is the length of a key in bytes.
const KeySize = 32

// An encrypted payload is the format, the key's fingerprint, a salt, and then the ciphertext. Each has a key
// of its own, derived with the salt, so that a key never wears out as it would with random nonces.
const (
	format          = 1
	fingerprintSize = 8
	saltSize        = 24
	headerSize      = 1 + fingerprintSize + saltSize
)

type fingerprint [fingerprintSize]byte

// Codec is an events.Codec.
type Codec struct {
	current fingerprint
	keys    map[fingerprint][]byte
}

// New returns a codec that encrypts with the first key, and decrypts with any of them. To rotate, first
// give every process the new key in last place, then move it to the front. Keep an old key for as long as
// any history holds what it encrypted.
func New(keys ...[]byte) (*Codec, error) {
	if len(keys) == 0 {
		return nil, errors.New("aesgcm: there is no key")
	}
	c := &Codec{keys: map[fingerprint][]byte{}}
	for i, key := range keys {
		if len(key) != KeySize {
			return nil, fmt.Errorf("aesgcm: key %d is %d bytes, not %d", i+1, len(key), KeySize)
		}
		sum := sha256.Sum256(append([]byte("durajet key fingerprint"), key...))
		if c.keys[fingerprint(sum[:])] = append([]byte(nil), key...); i == 0 {
			c.current = fingerprint(sum[:])
		}
	}
	return c, nil
}

// Encode encrypts a payload.
func (c *Codec) Encode(plain []byte) ([]byte, error) {
	var header [headerSize]byte
	header[0] = format
	copy(header[1:], c.current[:])
	_, _ = rand.Read(header[1+fingerprintSize:]) // it never fails
	aead, nonce, err := c.cipherOf(header[:])
	if err != nil {
		return nil, err
	}
	return aead.Seal(append(make([]byte, 0, headerSize+len(plain)+aead.Overhead()), header[:]...), nonce, plain, nil), nil
}

// Decode decrypts a payload.
func (c *Codec) Decode(encoded []byte) ([]byte, error) {
	if len(encoded) < headerSize || encoded[0] != format {
		return nil, errors.New("aesgcm: another codec encoded it")
	}
	aead, nonce, err := c.cipherOf(encoded[:headerSize])
	if err != nil {
		return nil, err
	}
	plain, err := aead.Open(nil, nonce, encoded[headerSize:], nil)
	if err != nil {
		return nil, errors.New("aesgcm: it was changed after it was encrypted")
	}
	return plain, nil
}

func (c *Codec) cipherOf(header []byte) (_ cipher.AEAD, nonce []byte, _ error) {
	id := fingerprint(header[1:])
	if c.keys[id] == nil {
		return nil, nil, fmt.Errorf("aesgcm: it needs the key with the fingerprint %x", id)
	}
	key, err := hkdf.Expand(sha256.New, c.keys[id], string(header), KeySize)
	if err != nil {
		return nil, nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, nil, err
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		return nil, nil, err
	}
	return aead, make([]byte, aead.NonceSize()), nil // the derived key is used once
}
