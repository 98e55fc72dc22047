package rehearsal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// ReadExport reads what `durajet history ID --json` printed, in UTF-8 or, with a byte order mark, UTF-16.
func ReadExport(file []byte) (*replay.State, []*events.Event, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		err = errors.New("it is empty")
	}
	var compact bytes.Buffer // a codec's envelope is known by its exact bytes
	if err == nil {
		err = json.Compact(&compact, text)
	}
	var history []*events.Event
	if err == nil {
		history, err = events.DecodeBatch(compact.Bytes())
	}
	if err != nil {
		return nil, nil, fmt.Errorf("not the output of `durajet history ID --json`: %w", err)
	}
	state, err := replay.Fold(history, replay.EventQueues{})
	return state, history, err
}
