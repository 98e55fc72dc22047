package events

import (
	"bytes"
	stdjson "encoding/json"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/durajet/durajet/internal/codec"
)

func (e *Event) isLarge() bool { return len(e.Input) > MaxInline || len(e.Output) > MaxInline }

// EncodeParts is EncodeBatch in pieces. A large payload is a piece as it stands, neither copied nor checked again.
func EncodeParts(events []*Event) (parts [][]byte, _ error) {
	if !slices.ContainsFunc(events, (*Event).isLarge) {
		whole, err := EncodeBatch(events)
		return [][]byte{whole}, err
	}
	separator := "["
	for _, e := range events {
		rest := *e
		rest.Input, rest.Output = nil, nil
		text, err := rest.MarshalJSON()
		if err != nil {
			return nil, err
		}
		text = text[:len(text)-len("}}")] // the data is the last member, and is now open
		parts = append(parts, []byte(separator), text)
		if separator = ","; bytes.HasSuffix(text, []byte("{")) {
			separator = ""
		}
		add := func(name string, payload []byte) {
			if len(payload) > 0 {
				parts, separator = append(parts, []byte(separator+name), payload), ","
			}
		}
		add(`"input":`, e.Input)
		add(`"output":`, e.Output)
		separator = "}},"
	}
	return append(parts, []byte("}}]")), nil
}

// sharing returns the options with which large payloads stay where they are in data.
func sharing(data []byte) json.Options {
	if len(data) <= MaxInline {
		return codec.Options
	}
	return json.JoinOptions(codec.Options, json.WithUnmarshalers(json.UnmarshalFromFunc(func(from *jsontext.Decoder, payload *stdjson.RawMessage) error {
		value, err := from.ReadValue()
		if end := int(from.InputOffset()); len(value) > MaxInline {
			*payload = data[end-len(value) : end : end]
		} else {
			*payload = bytes.Clone(value)
		}
		return err
	})))
}
