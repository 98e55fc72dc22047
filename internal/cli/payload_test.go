package cli_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/durajet/durajet/pkg/events"
)

func TestFilesAsEditorsSaveThem(t *testing.T) {
	e := serve(t)
	const text = "{\r\n  \"city\": \"東京 <&>\", \"n\": 12345678901234567890\r\n}\r\n"
	contents := []string{text, "\ufeff" + text}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		contents = append(contents, encoded)
	}
	for _, content := range contents {
		for _, argument := range []string{"@input.json", "-"} {
			p := durajet(e, "start", "echo", argument, "--wait", "--json")
			require.NoError(t, os.WriteFile(filepath.Join(p.Dir, "input.json"), []byte(content), 0o600))
			p.Stdin = strings.NewReader(content)
			assert.Equal(t, `{"city":"東京 <&>","n":12345678901234567890}`, string(printed[events.Status](t, p.Expect(0)).Output))
		}
	}
}

func TestInputPastAMessageAndPastTheLimit(t *testing.T) {
	e := serve(t)
	largest := durajet(e, "start", "echo", "-", "--wait", "--json")
	largest.Stdin = strings.NewReader(`"` + strings.Repeat("x", 2*events.MaxInline-2) + "\"\r\n")
	assert.Len(t, printed[events.Status](t, largest.Expect(0)).Output, 2*events.MaxInline)

	endless := durajet(e, "start", "echo", "-")
	endless.Stdin = rand.Reader
	assert.Contains(t, endless.Expect(1).Err.String(), "too large; the limit is")
}

func TestNegativeNumbersAndRepeatedKeys(t *testing.T) {
	e := serve(t)
	assert.Contains(t, durajet(e, "raise", "any", "add", "1", "--key", "").Expect(1).Err.String(), "it is empty")
	durajet(e, "start", "--id", "-1", "counter", "-10").Expect(0)
	durajet(e, "raise", "-1", "add", "-5", "--key", "once").Expect(0)
	durajet(e, "--hub", "test", "raise", "--key=once", "--json", "--", "-1", "add", "-5").Expect(0)
	durajet(e, "raise", "-1", "stop").Expect(0)
	assert.Equal(t, "-15", string(printed[events.Status](t, durajet(e, "wait", "--json", "-1").Expect(0)).Output))
}
