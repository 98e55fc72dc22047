package durable

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/durajet/durajet/pkg/events"
)

type customStatus struct {
	value   json.RawMessage
	changed bool
}

// SetStatus sets the custom status, a value of up to 16 KiB of JSON that the instance's status shows. It
// lasts through continue-as-new and after the end. Replay does not compare it, so calls can be added to live code.
func SetStatus[T any](ctx *Context, value T) error {
	r := ctx.run
	r.mustReplay()
	payload, err := events.EncodePayload(value)
	if err == nil && len(payload) > events.MaxCustomStatus {
		err = fmt.Errorf("it is %d bytes; the limit is %d KiB", len(payload), events.MaxCustomStatus>>10)
	}
	if err != nil {
		return badPayload("custom", "status", err)
	}
	if !bytes.Equal(payload, r.status.value) {
		r.status = customStatus{payload, true}
	}
	return nil
}

// TakeStatus implements replay.Program.
func (r *run) TakeStatus() json.RawMessage {
	if !r.status.changed {
		return nil
	}
	r.status.changed = false
	return r.seal(r.status.value)
}
