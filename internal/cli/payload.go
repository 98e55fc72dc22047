package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/durajet/durajet/pkg/events"
)

const payloadHelp = "It is JSON: an argument, @file, or - for standard input."

const quotingHint = `the shell removes one layer of quotes, so write a string as '"Tokyo"' and an object as '{"for": "2s"}', or use @file`

// errEmpty is for a payload that more likely comes from an unset variable, or a command that failed, than was meant.
var errEmpty = errors.New("it is empty; to send nothing, leave the argument out or write null")

// given is a flag's value as an optional argument.
func given(cmd *cobra.Command, flag, value string) []string {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return []string{value}
}

// readPayload reads the optional argument that carries JSON. what names it in errors.
func readPayload(cmd *cobra.Command, what string, optional []string) (json.RawMessage, error) {
	if len(optional) == 0 {
		return nil, nil
	}
	source := cmd.InOrStdin()
	switch path, isFile := strings.CutPrefix(optional[0], "@"); {
	case isFile:
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", what, err)
		}
		defer file.Close()
		source, what = file, what+" from "+path
	case optional[0] == "-":
		what += " from standard input"
	default:
		payload, err := events.CleanPayload([]byte(optional[0]))
		if err != nil && !json.Valid([]byte(optional[0])) {
			return nil, fmt.Errorf("%s: %w; %s", what, err, quotingHint)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", what, err)
		} else if payload == nil {
			return nil, fmt.Errorf("%s: %w", what, errEmpty)
		}
		return payload, nil
	}
	payload, err := decodePayload(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	return payload, nil
}

func decodePayload(source io.Reader) (json.RawMessage, error) {
	const longest = events.MaxPayload + len("\r\n")
	decoded := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, int64(longest)+1))
	if err != nil {
		return nil, err
	}
	if len(text) > longest {
		return nil, fmt.Errorf("payload is too large; the limit is %d MiB", events.MaxPayload>>20)
	}
	payload, err := events.CleanPayload(text)
	if err == nil && payload == nil {
		return nil, errEmpty
	}
	return payload, err
}
