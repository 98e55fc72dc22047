package hub

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/stream"
)

// DefaultPartitions is the partition count of a hub whose first user names none.
const DefaultPartitions = 16

const tableKey = "leases"

// Table says which orchestrator does what, and how far it has got.
type Table struct {
	Members []string `json:"members"`
	// Builds groups the members by their code, in the order in which each build first joined.
	Builds []Build `json:"builds,omitempty"`
	// Leases has one entry for each partition, and then the router's.
	Leases []Lease `json:"leases"`
	// Deposed is when a member was last dropped for not answering.
	Deposed  time.Time `json:"deposed,omitzero"`
	revision uint64
}

// Build is the members that run one program.
type Build struct {
	ID      string   `json:"id"`
	Members []string `json:"members"`
}

// Lease is one duty of a hub.
type Lease struct {
	Owner string `json:"owner,omitzero"`
	// Build, while that has members, is the only one that may hold the lease: an older one could not run an instance.
	Build string `json:"build,omitzero"`
	Progress
}

// Progress is how far a duty has got.
type Progress struct {
	// Cursor is the ack floor: all of the duty's messages up to this sequence are dealt with.
	Cursor uint64 `json:"cursor,omitzero"`
	// Routed is the highest intake sequence among a partition's messages up to Cursor. The router keeps
	// their order, so a later message that is not above it was forwarded twice.
	Routed uint64 `json:"routed,omitzero"`
}

// Partitions is the hub's partition count, and so the index of the router's lease.
func (t *Table) Partitions() int { return len(t.Leases) - 1 }

// DeposedFor is how long a member that was dropped is feared to act on the messages that it holds. By then
// the server has closed its connection, and it starts afresh.
const DeposedFor = 10 * time.Minute

// MayForget reports whether the last trace of an instance that ended at a time can go. Without one, no guard
// refuses a deposed owner that still holds the instance's start. Later crashes do not put it off for ever.
func (t *Table) MayForget(ended, now time.Time) bool {
	return now.Sub(t.Deposed) > DeposedFor || now.Sub(ended) > 2*DeposedFor
}

// ReadTable returns the hub's table, or nil if nothing has needed one yet.
func (h *Hub) ReadTable(ctx context.Context) (*Table, error) {
	value, revision, err := h.State.Get(ctx, tableKey)
	if value == nil {
		return nil, err
	}
	table, err := codec.Unmarshal[Table](value)
	if err != nil || table.Partitions() < 1 {
		return nil, fmt.Errorf("hub %s has an unreadable table of leases: %q", h.Name, value)
	}
	table.revision = revision
	return table, nil
}

// WriteTable stores a table unless another process has changed it since it was read.
func (h *Hub) WriteTable(ctx context.Context, table *Table) error {
	value, err := codec.Marshal(table)
	if err != nil {
		return err
	}
	_, err = h.State.Write(ctx, Guard(h.State.Put(tableKey, value), table.revision))
	return err
}

// Partitions returns the hub's partition count, which the first caller settles for good. With a want
// other than zero, any other count is an error.
func (h *Hub) Partitions(ctx context.Context, want int) (int, error) {
	for attempt := 1; ; attempt++ {
		table, err := h.ReadTable(ctx)
		switch {
		case err != nil:
			return 0, err
		case table != nil && want != 0 && want != table.Partitions():
			return 0, fmt.Errorf("hub %s has %d partitions, not %d: the count is fixed when a hub is first used", h.Name, table.Partitions(), want)
		case table != nil:
			return table.Partitions(), nil
		}
		table = &Table{Leases: make([]Lease, cmp.Or(want, DefaultPartitions)+1)}
		if err := h.WriteTable(ctx, table); err != nil && (!stream.Refused(err) || attempt == 20) {
			return 0, fmt.Errorf("record the partitions of hub %s: %w", h.Name, err)
		}
	}
}
