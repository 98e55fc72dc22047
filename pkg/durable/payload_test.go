package durable_test

import (
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/retry"
)

func TestEmptyValuesStayWhatTheyAreOnReplay(t *testing.T) {
	type value = json.RawMessage
	o := durable.NewOrchestration[value, []value]("empties")
	raw := durable.NewActivity[value, value]("raw")
	hub := newHub(t, o.Bind(func(ctx *durable.Context, input value) ([]value, error) {
		result, _ := raw.Call(ctx, input)
		data, _ := durable.NewEvent[value]("ping").Wait(ctx)
		return []value{input, result, data}, ctx.Sleep(time.Second)
	}))
	durabletest.Hold(hub, raw)
	for _, empty := range []string{`{}`, `[]`, `""`} {
		run, err := hub.StartJSON("empties", empty)
		require.NoError(t, err)

		durabletest.LastCall(hub, raw).Complete(value(empty))
		run.RaiseJSON("ping", empty)

		assert.Equal(t, "["+empty+","+empty+","+empty+"]", string(run.Wait().Output))
	}
}

func TestPayloadThatDoesNotFitFailsTheCallWithoutARetry(t *testing.T) {
	for want, body := range map[string]code{
		"input of echo: payload is too large": func(ctx *durable.Context) (string, error) {
			return echo.WithRetry(everySecond).Call(ctx, strings.Repeat("x", events.MaxPayload))
		},
		"input of echo: json: cannot unmarshal number": calling(durable.NewActivity[int, string]("echo"), everySecond, 1),
		"result of echo: json: cannot unmarshal string": func(ctx *durable.Context) (string, error) {
			_, err := durable.NewActivity[string, int]("echo").WithRetry(everySecond).Call(ctx, "text")
			return "", err
		},
	} {
		_, run := start(t, body)

		_, err := run.Result()

		assert.ErrorIs(t, err, durable.ErrBadPayload)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, run.Waits())
	}
}

type checked struct{ Size int }

func (c *checked) Validate() error {
	if c.Size > 3 {
		return errors.New("too big")
	}
	return nil
}

func TestOnlyAnInputThatValidatesItselfRefusesUnknownFields(t *testing.T) {
	registry, err := durable.NewRegistry(slog.Default(),
		durable.NewOrchestration[checked, int]("value").Bind(nil),
		durable.NewOrchestration[*checked, int]("pointer").Bind(nil),
		durable.NewOrchestration[struct{ Size int }, int]("lenient").Bind(nil))
	require.NoError(t, err)

	for _, name := range []string{"value", "pointer"} {
		assert.NoError(t, registry.CheckInput(name, 0, []byte(`{"size":3}`)))
		assert.ErrorContains(t, registry.CheckInput(name, 0, []byte(`{"size":4}`)), "too big")
		assert.ErrorContains(t, registry.CheckInput(name, 0, []byte(`{"sise":3}`)), `unknown field "sise"`)
	}
	assert.NoError(t, registry.CheckInput("value", 0, nil))
	assert.ErrorIs(t, registry.CheckInput("pointer", 0, nil), durable.ErrBadPayload)
	assert.NoError(t, registry.CheckInput("lenient", 0, []byte(`{"sise":3}`)))
	assert.ErrorIs(t, registry.CheckInput("lenient", 0, []byte(`"3"`)), durable.ErrBadPayload)
}

func TestRegistryRefusesAmbiguousAndNamelessBindings(t *testing.T) {
	_, err := durable.NewRegistry(slog.Default(), echo.Bind(nil), echo.WithRetry(retry.Policy{}).Bind(nil))
	assert.EqualError(t, err, `activity "echo" is bound twice`)

	_, err = durable.NewRegistry(slog.Default(), durable.Binding{})
	assert.ErrorContains(t, err, "no name")

	assert.PanicsWithValue(t, `durable: event name "a.b" must match [A-Za-z0-9_-]+`, func() { durable.NewEvent[int]("a.b") })
}
