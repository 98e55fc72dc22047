package orchestrator_test

import (
	"bytes"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// matchingLines counts the lines of a log that contain a text.
type matchingLines struct {
	text  string
	count atomic.Int32
}

func (m *matchingLines) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(m.text)) {
		m.count.Add(1)
	}
	return len(line), nil
}

func TestARunIsReportedOnceWhenItPassesTenThousandEventsAndGoesOn(t *testing.T) {
	r, config, warnings := newRig(t), small, &matchingLines{text: "a history is long"}
	config.Logger = slog.New(slog.NewTextHandler(warnings, nil))
	chatty := durable.NewOrchestration[int, int]("chatty")
	r.Orchestrator(config, chatty.Bind(func(ctx *durable.Context, _ int) (int, error) {
		for {
			count, _ := number.Wait(ctx)
			for range count {
				durable.SideEffect(ctx, func() int { return 0 })
			}
		}
	}))
	id := testenv.Start(r.Env, chatty, 0).ID

	r.raise(id, 9_990)
	assert.Zero(t, warnings.count.Load())
	r.raise(id, 10)
	r.raise(id, 10)

	assert.EqualValues(t, 1, warnings.count.Load())
	r.untilPhase(id, events.Running)
}
