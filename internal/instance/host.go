// Package instance takes the turns of one instance: load, decide, store, send, acknowledge. It reaches the
// world only through a Host, so an orchestrator, the test kit and the simulator all run this code.
package instance

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/schedule"
)

// Store keeps histories. Package history says what each method does.
type Store interface {
	LoadAny(ctx context.Context, id string) (*history.Run, error)
	LastSeq(ctx context.Context, id string) (uint64, error)
	Append(ctx context.Context, id string, head history.Head, turn history.Turn, batch []*events.Event, newRun bool) (history.Head, error)
	Purge(ctx context.Context, head history.Head, remains *history.Remains) (history.Head, error)
}

// Host is the world outside the instances of one partition.
type Host interface {
	Store
	Now() time.Time

	// Send returns once all of a shipment that can be stored is.
	Send(ctx context.Context, shipment *Shipment) error
	// Accept tells a letter's sender, if one waits.
	Accept(Decision)
	// Refuse tells the senders of letters why they were not accepted, or keeps the reasons for them.
	Refuse(ctx context.Context, refused []Decision) error
	// Pin makes every later owner wake the instance, until Unpin.
	Pin(ctx context.Context, id string) error
	Unpin(ctx context.Context, id string) error

	// Collect empties an instance's mailbox.
	Collect(id string) []*Letter
	// Remind posts a letter of a kind after a while, unless stop is called. An Expiry comes behind all
	// that was stored by then.
	Remind(id string, kind Kind, after time.Duration) (stop func())
	// Fetch reads the parcels of as many of the letters as one turn should hold, and at least the first.
	// It returns how many letters are ready, and release gives their room back.
	Fetch(ctx context.Context, letters []*Letter) (ready int, release func(), err error)

	// Guard runs authors' code. If that does not come back, it returns a *Stuck or ctx's error.
	Guard(ctx context.Context, watch *replay.Watch, code func()) error
	// HandOver gives the partition to another build, and then returns ErrHandedOver. With none left to try, it returns nil.
	HandOver(ctx context.Context) error
}

// ErrHandedOver ends a turn that another build will take instead.
var ErrHandedOver = errors.New("another build takes the partition")

// Stuck is the error of code that did not come back.
type Stuck struct{ Reason string }

func (s *Stuck) Error() string { return s.Reason }

// Process is what the owners in one process share.
type Process struct {
	Registry  *durable.Registry
	MaxEvents int
	Log       *slog.Logger
	// Observe, if set, sees each turn once it is stored. It must be quick, and keep nothing that it is given.
	Observe func(Stored)
	// Trace, if set, also sees those of an instance with a traceparent. It returns the traceparent of their effects.
	Trace func(Stored) string

	// Gates is what the process has heard of breakers. Its host hands it the notices of other processes.
	Gates gate.Views

	waryUntil atomic.Int64 // see isNew
	stuck     sync.Map     // instance id to *events.Block, for code that must not be run again in this process
}

// WithBuiltIns returns bindings and the engine's own orchestrations, which every Registry of a Process needs.
func WithBuiltIns(bindings []durable.Binding) []durable.Binding {
	return append([]durable.Binding{gate.Binding(), schedule.Binding()}, bindings...)
}

// Owner is one spell of ownership of one partition.
type Owner struct {
	*Process
	Host Host
	// Epoch is a number that no other spell has.
	Epoch uint64
	// Since is when the spell began, and Backlog the last sequence of the partition's inbox then.
	// Backlog need only be set before the first letter from the inbox.
	Since   time.Time
	Backlog uint64

	parked  atomic.Int64 // bytes of events that wait for their instance's start
	holders holders
}

// Instance returns an instance that is not loaded yet. One goroutine at a time may use it.
func (o *Owner) Instance(id string) *Instance { return &Instance{Owner: o, id: id} }

// Decision is what became of a letter.
type Decision struct {
	*Letter
	Verdict mail.Verdict
}
