package config

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/durajet/durajet/pkg/aesgcm"
	"github.com/durajet/durajet/pkg/events"
)

const makeKey = `"openssl rand -base64 32" makes one`

// readKeys makes a codec of a file with a key on each line. Its errors quote neither the file nor its path,
// where people put the key itself by mistake.
func readKeys(path string) (events.Codec, error) {
	text, err := os.ReadFile(path) //nolint:gosec // The user names the file.
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read the file: %w", unreadable.Err)
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, err
	}
	var keys [][]byte
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		decode := base64.RawStdEncoding.DecodeString
		if len(line) == hex.EncodedLen(aesgcm.KeySize) {
			decode = hex.DecodeString
		}
		key, err := decode(strings.TrimRight(line, "="))
		if err != nil || len(key) != aesgcm.KeySize {
			return nil, fmt.Errorf("line %d is not a key of %d bytes in base64 or hex; %s", i+1, aesgcm.KeySize, makeKey)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errors.New("the file has no key; " + makeKey)
	}
	return aesgcm.New(keys...)
}
