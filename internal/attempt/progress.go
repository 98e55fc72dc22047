package attempt

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/pkg/events"
)

// ProgressKeys begins the keys of saved progress in the hub's state. The call's idempotency key follows.
const ProgressKeys = "progress."

// SavedProgress is the value of such a key.
type SavedProgress struct {
	Instance string          `json:"instance"`
	Progress json.RawMessage `json:"progress"`
}

// progress is an attempt's activity.ProgressStore.
type progress struct {
	*attempt
	exists atomic.Bool
	over   atomic.Bool // the attempt has an outcome, although its code may run on
}

var errOver = errors.New("the attempt is over")

func (p *progress) key() string { return ProgressKeys + events.ID(p.Task.Run, p.Task.CallPosition()) }

// Save outlasts the activity's context, because being cancelled is a good time to save.
func (p *progress) Save(_ context.Context, payload json.RawMessage) error {
	if p.over.Load() {
		return errOver // it would overwrite what the next attempt saves
	}
	sealed, err := events.Seal(p.registry.Codec(), payload)
	if err != nil {
		return err
	}
	value, err := codec.Marshal(&SavedProgress{p.Task.Instance, sealed})
	if err != nil {
		return err
	}
	p.exists.Store(true)
	return p.writeState(p.hub.State.Put(p.key(), value))
}

func (p *progress) Load(ctx context.Context) (json.RawMessage, error) {
	value, _, err := p.hub.State.Get(ctx, p.key())
	if value == nil {
		return nil, err
	}
	p.exists.Store(true)
	saved, err := codec.Unmarshal[SavedProgress](value)
	if err != nil {
		return nil, err
	}
	return events.Open(p.registry.Codec(), saved.Progress)
}

// clear forgets the progress of a call that has succeeded. That of one that failed stays for a rewind.
func (p *progress) clear() {
	if p.exists.Load() {
		_ = p.writeState(p.hub.State.Delete(p.key())) // or else it is swept later
	}
}
