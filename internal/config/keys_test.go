package config_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/pkg/aesgcm"
)

var newKey, oldKey = bytes.Repeat([]byte{0xfb}, aesgcm.KeySize), bytes.Repeat([]byte{0x1a}, aesgcm.KeySize)

func loadKeys(t *testing.T, text string) (*config.Settings, error) {
	path := filepath.Join(t.TempDir(), "keys")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return sources{flags: "--payload-keys " + path}.load(t)
}

func TestKeyFilesAsEditorsSaveThem(t *testing.T) {
	plain := base64.StdEncoding.EncodeToString(newKey) + "\n" + base64.StdEncoding.EncodeToString(oldKey) + "\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	onlyNew, _ := aesgcm.New(newKey)
	onlyOld, _ := aesgcm.New(oldKey)
	earlier, err := onlyOld.Encode([]byte("earlier"))
	require.NoError(t, err)
	for _, text := range []string{
		plain, utf16, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "=\n", "\r"),
		"# keys\n\n  " + hex.EncodeToString(newKey) + " # since May\n" + strings.ToUpper(hex.EncodeToString(oldKey)),
	} {
		settings, err := loadKeys(t, text)
		require.NoError(t, err, text)
		_, err = settings.Codec.Decode(earlier)
		assert.NoError(t, err, "every key decrypts")
		later, err := settings.Codec.Encode([]byte("later"))
		require.NoError(t, err)
		_, err = onlyNew.Decode(later)
		assert.NoError(t, err, "the first key encrypts")
	}
}

func TestABadKeyFileIsRefusedAndNotQuoted(t *testing.T) {
	key := base64.StdEncoding.EncodeToString(newKey)
	for text, want := range map[string]string{
		"": "has no key", "# " + key: "has no key", key + "\n" + key[:40]: "line 2 is not a key", key + key: "line 1 is not a key",
	} {
		_, err := loadKeys(t, text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), key[:8])
	}
	_, err := sources{flags: "--payload-keys " + key}.load(t)
	require.ErrorContains(t, err, "payload-keys: cannot read the file")
	assert.NotContains(t, err.Error(), key[:8])
}
