package metrics

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
	"github.com/durajet/durajet/pkg/schedule"
)

// Orchestrator measures one replica. A nil one measures nothing.
type Orchestrator struct {
	set    *Set
	hub    string
	codec  events.Codec
	survey *surveyor

	byName             map[string]*orchestrationMeters
	turnTime, lateness prometheus.Observer
	loads, ticks       prometheus.Counter
	acts               map[string]prometheus.Counter
	refused            map[mail.Refusal]prometheus.Counter
	skips              map[schedule.Reason]prometheus.Counter
}

type orchestrationMeters struct {
	label                           string
	started, turns, retries, parked prometheus.Counter
	ended                           map[events.Phase]prometheus.Counter
	life                            prometheus.Observer
}

// Orchestrator returns the meters of a replica with these bindings.
func (s *Set) Orchestrator(h *hub.Hub, registry *durable.Registry) *Orchestrator {
	if s == nil {
		return nil
	}
	o := &Orchestrator{
		set: s, hub: h.Name, codec: registry.Codec(), survey: &surveyor{hub: h, bound: registry.Activities()},
		byName:   map[string]*orchestrationMeters{},
		turnTime: s.turnTime.WithLabelValues(h.Name), lateness: s.lateness.WithLabelValues(h.Name),
		loads: s.loads.WithLabelValues(h.Name), ticks: s.ticks.WithLabelValues(h.Name),
		acts: counters(s.acts, allActs(), h.Name), skips: counters(s.skips, schedule.Reasons(), h.Name),
		refused: counters(s.refused, []mail.Refusal{mail.Exists, mail.Unknown, mail.Finished, mail.Unfinished, mail.Unmatched, mail.Invalid}, h.Name),
	}
	for _, name := range append(registry.Orchestrations(), other) {
		o.byName[name] = &orchestrationMeters{
			label: name, started: s.started.WithLabelValues(h.Name, name), turns: s.turns.WithLabelValues(h.Name, name),
			retries: s.retries.WithLabelValues(h.Name, name), parked: s.parked.WithLabelValues(h.Name, name),
			ended: counters(s.ended, mail.FinalPhases(), h.Name, name), life: s.life.WithLabelValues(h.Name, name),
		}
	}
	return o
}

// Report adds the gauges of the replica and of its hub to each scrape, until stop is called.
func (o *Orchestrator) Report(cached func() int64, limit int) (stop func()) {
	if o == nil {
		return func() {}
	}
	return o.set.add(func(r readings) {
		r.connection("orchestrator", o.survey.hub.Conn)
		r[of(cacheBytes, o.hub)] += float64(cached())
		r[of(cacheLimit, o.hub)] += float64(limit)
		r[of(partitionsHeld, o.hub)] += 0
		for name := range o.byName {
			r[of(blocked, o.hub, name)] += 0
		}
		o.survey.read(r)
	})
}

func (o *Orchestrator) metersOf(state *replay.State) *orchestrationMeters {
	if meters := o.byName[state.Started.Name]; meters != nil {
		return meters
	}
	return o.byName[other]
}

// Turn is an instance.Process's Observe.
func (o *Orchestrator) Turn(turn instance.Stored) {
	if o == nil {
		return
	}
	state := turn.State
	meters := o.metersOf(state)
	meters.turns.Inc()
	o.turnTime.Observe(time.Since(turn.Began).Seconds())
	if turn.Starts {
		meters.started.Inc()
	}
	if phase := state.Phase(); phase.Final() {
		meters.ended[phase].Inc()
		meters.life.Observe(state.Clock.Sub(state.CreatedAt()).Seconds())
	}
	if turn.Late > 0 {
		o.lateness.Observe(turn.Late.Seconds())
	}
	for _, e := range turn.Events {
		switch {
		case e.Call != 0 && !e.Rewound && (e.Type == events.TaskScheduled || e.Type == events.ChildCreated):
			meters.retries.Inc()
		case e.Type == events.RetryParked && e.Reason != replay.PausedByOperator:
			meters.parked.Inc()
		}
	}
	for _, decision := range turn.Accepted {
		if decision.Intake != 0 { // what instances send each other does not pass the intake
			count(o.acts, actOf(state, decision.Message), 1)
		}
	}
	if state.Started.Name == schedule.Keeper.Name() {
		o.countTicks(turn.StatusBefore, state.CustomStatus)
	}
}

// countTicks compares a schedule's totals, which outlive the runs that a turn goes through.
func (o *Orchestrator) countTicks(statusBefore, statusAfter json.RawMessage) {
	before, known := o.summary(statusBefore)
	if after, ok := o.summary(statusAfter); ok && known {
		o.ticks.Add(float64(max(0, after.Started-before.Started)))
		for reason, total := range after.SkippedBy {
			count(o.skips, reason, total-before.SkippedBy[reason])
		}
	}
}

func (o *Orchestrator) summary(status json.RawMessage) (_ schedule.Summary, ok bool) {
	plain, err := events.Open(o.codec, status)
	summary, bad := events.DecodePayload[schedule.Summary](plain)
	return summary, cmp.Or(err, bad) == nil
}

// Loaded counts a history that was read.
func (o *Orchestrator) Loaded() {
	if o != nil {
		o.loads.Inc()
	}
}

// Refused counts a message that was turned down.
func (o *Orchestrator) Refused(why mail.Refusal) {
	if o != nil {
		count(o.refused, why, 1)
	}
}
