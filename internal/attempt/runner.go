package attempt

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nuid"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/durable"
)

// recentAborts is how many cancelled tasks a runner remembers, for those that are already on their way to it.
const recentAborts = 1 << 15

// Runner runs the attempts of one process.
type Runner struct {
	hub      *hub.Hub
	registry *durable.Registry
	log      *slog.Logger
	id       string

	draining        context.Context // ends when no new attempt may start
	drain           context.CancelFunc
	life            context.Context // ends when running attempts must stop
	end             context.CancelFunc
	aborts, notices *nats.Subscription
	gates           *gate.Views
	aborted         *lru.Cache[string, struct{}]
	ward            ward
	observers       []Observer
	tenures         tenures

	mu     sync.Mutex
	active map[string]*attempt // by task id
	idle   *sync.Cond
}

// NewRunner returns a runner, which must be drained. It keeps gates up to date.
func NewRunner(h *hub.Hub, registry *durable.Registry, gates *gate.Views, log *slog.Logger, observers ...Observer) (*Runner, error) {
	r := &Runner{hub: h, registry: registry, gates: gates, log: log, id: nuid.Next(), active: map[string]*attempt{}, ward: newWard()}
	r.idle, r.observers = sync.NewCond(&r.mu), observers
	var err error
	if r.aborted, err = lru.New[string, struct{}](recentAborts); err != nil {
		return nil, err
	}
	if r.aborts, err = h.Conn.Subscribe(h.Of(hub.Abort), r.onAbort); err != nil {
		return nil, err
	}
	hear := func(notice *nats.Msg) { gates.Hear(time.Now(), gate.DecodeNotice(notice.Data)) }
	if r.notices, err = h.Conn.Subscribe(h.Of(hub.Gate), hear); err != nil {
		return nil, err
	}
	r.life, r.end = context.WithCancel(context.Background())
	r.draining, r.drain = context.WithCancel(r.life)
	go r.keepLeases()
	return r, nil
}

// Drain lets running attempts finish for up to timeout, then cancels them and gives their tasks back.
func (r *Runner) Drain(timeout time.Duration) {
	r.drain()
	deadline := time.AfterFunc(timeout, r.end)
	defer deadline.Stop()
	r.mu.Lock()
	for len(r.active) > 0 {
		r.idle.Wait()
	}
	r.mu.Unlock()
	r.end()
	_, _ = r.aborts.Unsubscribe(), r.notices.Unsubscribe() // they fail only on a closed connection
}

// Abort tells every runner of a hub that tasks are cancelled. One that misses it hears when it next claims or renews.
func Abort(h *hub.Hub, tasks []string) error {
	for len(tasks) > 0 {
		count := min(len(tasks), 1000)
		if err := h.Conn.Publish(h.Of(hub.Abort), []byte(strings.Join(tasks[:count], "\n"))); err != nil {
			return err
		}
		tasks = tasks[count:]
	}
	return nil
}

func (r *Runner) onAbort(msg *nats.Msg) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for task := range strings.FieldsSeq(string(msg.Data)) {
		if r.tenures.end(task) {
			continue
		}
		r.aborted.Add(task, struct{}{})
		if a := r.active[task]; a != nil {
			a.cancel(durable.ErrCancelled)
		}
	}
}

// admit registers an attempt, unless the runner has its task already.
func (r *Runner) admit(a *attempt) (twin *attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if twin = r.active[a.id]; twin == nil {
		r.active[a.id] = a
	}
	return twin
}

func (r *Runner) dismiss(a *attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if delete(r.active, a.id); len(r.active) == 0 {
		r.idle.Broadcast()
	}
}

// keepLeases gives the signs of life, so that activities need no heartbeat code.
func (r *Runner) keepLeases() {
	const tick = RenewEvery / 3
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-r.life.Done():
			return
		case <-ticker.C:
		}
		r.mu.Lock()
		for _, a := range r.active {
			if time.Since(a.renewed) >= RenewEvery-tick {
				a.renewed = time.Now()
				go a.renew()
			}
		}
		r.mu.Unlock()
	}
}
