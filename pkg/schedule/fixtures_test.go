package schedule_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/schedule"
)

var (
	// job runs until it is told to finish, unless it is quick. A stubborn one is deaf to cancellation.
	job    = durable.NewOrchestration[string, string]("job")
	finish = durable.NewEvent[struct{}]("finish")
)

func jobCode(ctx *durable.Context, kind string) (_ string, err error) {
	switch kind {
	case "quick":
	case "stubborn":
		_, err = finish.Wait(ctx.Detached())
	default:
		_, err = finish.Wait(ctx)
	}
	return kind, err
}

func minutely(overlap schedule.Overlap, catchUp schedule.CatchUp) schedule.Spec {
	return schedule.Spec{Every: durable.Duration(time.Minute), Overlap: overlap, CatchUp: catchUp, Orchestration: job.Name()}
}

func ofKind(spec schedule.Spec, kind string) schedule.Spec {
	spec.Input = []byte(`"` + kind + `"`)
	return spec
}

// clockwork is a hub with one schedule, whose ticks go by their minute since the epoch.
type clockwork struct {
	durabletest.Schedule
	t   testing.TB
	hub *durabletest.Hub
	log strings.Builder
}

func saved(t testing.TB, spec schedule.Spec, more ...durable.Binding) *clockwork {
	t.Helper()
	c := &clockwork{t: t}
	c.hub = durabletest.Config{Replays: 1, TurnTimeout: time.Minute, Logger: slog.New(slog.NewTextHandler(&c.log, nil))}.New(t, append(more, job.Bind(jobCode))...)
	c.save(spec)
	return c
}

func (c *clockwork) save(spec schedule.Spec) { c.Schedule = c.hub.SaveSchedule("s", spec) }

func (c *clockwork) at(minute int) time.Time {
	return c.hub.Epoch.Add(time.Duration(minute) * time.Minute)
}

func (c *clockwork) job(minute int) *durabletest.Instance {
	return c.hub.Instance(schedule.TickID("s", c.at(minute)))
}

// drain finishes instances until none runs.
func (c *clockwork) drain() {
	for running := c.Describe().Running; len(running) > 0; running = c.Describe().Running {
		durabletest.Raise(c.hub.Instance(running[0]), finish, struct{}{})
	}
}

// expect compares the records with a text such as "1, 2-4 missed, 5".
func (c *clockwork) expect(want string) {
	c.t.Helper()
	var records []string
	for _, r := range c.Describe().Records {
		text := fmt.Sprintf("%.10g", r.Tick.Sub(c.hub.Epoch).Minutes())
		if r.Count > 1 {
			text += fmt.Sprintf("-%.10g", r.Through.Sub(c.hub.Epoch).Minutes())
		}
		if r.Skipped == "" {
			require.NotEqual(c.t, events.Blocked, c.hub.Instance(r.Instance).Status().Phase)
		}
		records = append(records, strings.TrimSpace(text+" "+string(r.Skipped)))
	}
	require.Equal(c.t, want, strings.Join(records, ", "))
}
