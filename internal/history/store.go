package history

import (
	"context"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/events"
)

// Store is the functions of this package, bound to a hub.
type Store struct{ hub *hub.Hub }

// StoreOf returns the store of a hub.
func StoreOf(h *hub.Hub) Store { return Store{h} }

// LoadAny is the function of that name.
func (s Store) LoadAny(ctx context.Context, id string) (*Run, error) { return LoadAny(ctx, s.hub, id) }

// LastSeq is the sequence of an instance's newest turn or tombstone as the stream's leader has it, or zero.
func (s Store) LastSeq(ctx context.Context, id string) (uint64, error) {
	return s.hub.History.LastSeq(ctx, s.hub.OfInstance(hub.History, id))
}

// Append is the function of that name.
func (s Store) Append(ctx context.Context, id string, head Head, turn Turn, batch []*events.Event, newRun bool) (Head, error) {
	return Append(ctx, s.hub, id, head, turn, batch, newRun)
}

// Purge is the function of that name.
func (s Store) Purge(ctx context.Context, head Head, remains *Remains) (Head, error) {
	return Purge(ctx, s.hub, head, remains)
}
