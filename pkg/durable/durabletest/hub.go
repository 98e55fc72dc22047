// Package durabletest runs orchestrations in a unit test: on the orchestrator's own code, in memory, with a
// clock that skips. Every turn is also replayed cold and compared, so code that is not deterministic fails.
//
//	hub := durabletest.New(t, Checkout.Bind(checkout))
//	durabletest.Fake(hub, Charge, func(context.Context, Order) (Receipt, error) { return Receipt{}, nil })
//	receipt := durabletest.Start(hub, Checkout, order).Output()
//
// Each call returns once nothing more can happen without time passing. Use a Hub from the test's goroutine only.
package durabletest

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/memstore"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// T is what the package needs of a *testing.T or *testing.B. Fatalf must not return.
type T interface {
	Helper()
	Cleanup(func())
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Config tunes a Hub. Zero values take the defaults.
type Config struct {
	// Epoch is where the clock starts. The default is Monday 7 January 2030, 12:00 UTC.
	Epoch time.Time
	// Logger takes the orchestrations' log. The default is the test's.
	Logger *slog.Logger
	// MaxEvents is the length at which a run is blocked, as in an orchestrator.
	MaxEvents int
	// TurnTimeout is how long, in real time, code may run without waiting. The default is 5 s.
	TurnTimeout time.Duration
	// ActivityTimeout is how long, in real time, an activity may run before the test fails. The default is 30 s.
	ActivityTimeout time.Duration
	// MaxTurns is how many turns one call may take before its instances count as endless. The default is 20,000.
	MaxTurns int
	// Replays is how often a turn of a new kind is replayed; any other is replayed once. The default is 64,
	// because Go ranges over a map of two keys in the same order seven times in eight.
	Replays int
}

const defaultTurnTimeout = 5 * time.Second

// Hub stands in for a hub with its orchestrators and workers.
type Hub struct {
	// A change of Config holds from the next Deploy.
	Config

	t         T
	ctx       context.Context
	now       time.Time
	store     memstore.Store
	owner     *instance.Owner
	instances map[string]*Instance
	started   int
	inbox     uint64
	turns     int // taken in the current call
	failed    bool

	work     []func()
	alarms   alarms
	verdicts map[*instance.Letter]*mail.Verdict
	answers  map[string]*events.Event // to updates, by key

	fakes    map[callee]fake
	calls    map[string]*call // by the id of the task, or the run of the child
	made     []*call
	progress map[string]*progress // by idempotency key
	seen     map[string]bool      // kinds of turn
}

// New returns a hub that runs these bindings: orchestrations, activities, a codec and interceptors.
func New(t T, bindings ...durable.Binding) *Hub {
	t.Helper()
	return Config{}.New(t, bindings...)
}

// New returns a hub with this configuration.
func (c Config) New(t T, bindings ...durable.Binding) *Hub {
	t.Helper()
	c.Epoch = cmp.Or(c.Epoch, time.Date(2030, time.January, 7, 12, 0, 0, 0, time.UTC)).UTC()
	c.Logger = cmp.Or(c.Logger, slog.New(slog.NewTextHandler(testLog{t}, nil)))
	c.TurnTimeout, c.ActivityTimeout = cmp.Or(c.TurnTimeout, defaultTurnTimeout), cmp.Or(c.ActivityTimeout, 30*time.Second)
	c.MaxTurns, c.Replays = cmp.Or(c.MaxTurns, 20_000), cmp.Or(c.Replays, 64)
	ctx, cancel := context.WithCancel(context.Background())
	h := &Hub{
		Config: c, t: t, ctx: ctx, now: c.Epoch, instances: map[string]*Instance{},
		verdicts: map[*instance.Letter]*mail.Verdict{}, answers: map[string]*events.Event{},
		fakes: map[callee]fake{}, calls: map[string]*call{}, progress: map[string]*progress{},
	}
	h.Deploy(bindings...)
	t.Cleanup(func() {
		t.Helper()
		defer cancel()
		h.leave()
	})
	return h
}

type testLog struct{ t T }

func (l testLog) Write(line []byte) (int, error) {
	l.t.Logf("%s", strings.TrimSuffix(string(line), "\n"))
	return len(line), nil
}

// Deploy replaces the build, as a restart of every process does. Instances go on from their histories, and
// blocked ones are tried again. Fakes and holds stay.
func (h *Hub) Deploy(bindings ...durable.Binding) {
	h.t.Helper()
	registry, err := durable.NewRegistry(h.Logger, instance.WithBuiltIns(bindings)...)
	h.must(err)
	for who, fake := range h.fakes {
		if !who.child {
			registry.Replace(fake.binding)
		}
	}
	epoch := uint64(1)
	if h.leave(); h.owner != nil {
		epoch = h.owner.Epoch + 1
	}
	h.seen, h.owner = map[string]bool{}, &instance.Owner{
		Process: &instance.Process{Registry: registry, MaxEvents: h.MaxEvents, Log: slog.New(slog.DiscardHandler)},
		Host:    host{&h.store, h}, Epoch: epoch, Since: h.now, Backlog: math.MaxUint64,
	}
	for _, i := range h.sorted() {
		parked := i.waiting
		i.core, i.waiting, i.audit.inherited = h.owner.Instance(i.ID), nil, i.audit.length
		for _, l := range parked {
			h.post(i.ID, l)
		}
		if i.phase == events.Blocked {
			h.post(i.ID, &instance.Letter{Kind: instance.Wake})
		}
	}
	h.settle()
}

// leave ends a build's time: what it wrote is compared with a replay, and its code is freed.
func (h *Hub) leave() {
	h.t.Helper()
	for _, i := range h.instances {
		i.core.Close()
	}
	for _, i := range h.sorted() {
		if !h.failed {
			i.compare()
		}
	}
}

func (h *Hub) sorted() []*Instance {
	return slices.SortedFunc(maps.Values(h.instances), func(a, b *Instance) int { return strings.Compare(a.ID, b.ID) })
}

// Instance returns an instance, such as a child, by its id.
func (h *Hub) Instance(id string) *Instance {
	h.t.Helper()
	i := h.instances[id]
	if i == nil || i.phase == "" {
		h.fatalf("there is no instance %q", id)
	}
	return i
}

func (h *Hub) fatalf(format string, args ...any) {
	h.t.Helper()
	h.failed = true
	h.t.Fatalf("durabletest: "+format, args...)
}

func (h *Hub) must(err error) {
	if err != nil {
		h.t.Helper()
		h.fatalf("%v", err)
	}
}
