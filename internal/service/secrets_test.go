package service_test

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
)

var (
	spill    = durable.NewActivity[int, int]("spill")
	careless = durable.NewOrchestration[int, int]("careless")
)

func carelessCode() []durable.Binding {
	return []durable.Binding{
		spill.Bind(func(_ context.Context, card int) (int, error) { return charge(card), nil }),
		careless.Bind(func(ctx *durable.Context, card int) (int, error) {
			_, err := spill.Call(ctx, card)
			panic(err)
		}),
	}
}

//go:noinline
func charge(card int) int {
	if number := fmt.Sprint(card); number != "" {
		panic("bad card " + number)
	}
	return card
}

func TestLogsHoldNoPayloadAndNoControlCharacter(t *testing.T) {
	t.Parallel()
	const card, id = 4111111111111111, "a\x1b[2J\x7f\u009b\u202e\nb"
	e := testenv.New(t)
	var roles []*testproc.Process
	for name, format := range map[string]string{"orchestrator": "json", "worker": "text"} {
		roles = append(roles, role(e, name, "--log-level", "debug", "--log-format", format).Begin())
	}
	logs := func() string { return roles[0].Printed() + roles[1].Printed() }
	status := must(testenv.Start(e, careless, card, client.WithID(id)).Wait(e.Ctx))
	require.Contains(t, status.Block.Reason, fmt.Sprint(card))

	js := must(jetstream.New(e.Conn))
	broken := fmt.Appendf(nil, `{"data": {"input": {"%d": oops}}}`, card)
	must(js.Publish(e.Ctx, "durajet.test.task.spill", broken))
	must(js.Publish(e.Ctx, "durajet.test.start.careless", broken))
	for _, line := range []string{"activity panicked", "an instance is blocked", "not a task"} {
		e.Until("a log says "+line, func() bool { return strings.Contains(logs(), line) })
	}
	assert.Contains(t, logs(), "service_test.charge(")
	assert.NotContains(t, logs(), fmt.Sprint(card))
	assert.NotContains(t, logs(), fmt.Sprintf("%x", card))

	mistake := role(e, "worker", "--config", write(t, []byte(`"\e[2J": 1`))).Expect(2).Printed()
	for _, printed := range []string{logs(), mistake, role(e, "durajet", "status", id).Expect(0).Printed()} {
		assert.NotRegexp(t, `[\x00-\x09\x0b-\x1f\x7f-\x9f\x{202e}]`, printed)
	}
}

func keyLine() string {
	key := make([]byte, 32)
	must(rand.Read(key))
	return hex.EncodeToString(key) + "\n"
}

func TestKeysRotateAndNATSSeesNoPayload(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	wire := must(e.Connect().SubscribeSync("durajet.>"))
	old, next := keyLine(), keyLine()
	// At each step some processes still have the file of the step before.
	files := []string{write(t, []byte(old)), write(t, []byte(old+next)), write(t, []byte(next+old))}
	for step := 1; step < len(files); step++ {
		o, w := role(e, "orchestrator", "--payload-keys", files[step]).Begin(), role(e, "worker", "--payload-keys", files[step-1]).Begin()
		command := role(e, "durajet", "start", "hello", `"Tokyo"`, "--wait", "--id", fmt.Sprint(step), "--payload-keys", files[step-1])
		assert.Contains(t, command.Expect(0).Printed(), "Hello, Tokyo!")
		for _, p := range []*testproc.Process{o, w} {
			require.NoError(t, p.Process.Signal(syscall.SIGTERM))
			p.Expect(0)
		}
	}
	for _, command := range []string{"status", "history"} {
		assert.Contains(t, role(e, "durajet", command, "1", "--payload-keys", files[2]).Expect(0).Printed(), "Hello, Tokyo!")
		assert.Contains(t, role(e, "durajet", command, "1").Expect(0).Printed(), "$encoded")
	}
	page := role(e, "durajet", "ui", "--ui", "127.0.0.1:0", "--payload-keys", files[2]).Begin()
	assert.Contains(t, fetch(t, page, "/api/hubs/test/part?id=1&part=output"), "Hello, Tokyo!")
	count, _, _ := wire.Pending()
	require.Positive(t, count)
	for range count {
		msg := must(wire.NextMsgWithContext(e.Ctx))
		assert.NotContains(t, fmt.Sprint(msg.Header, string(msg.Data)), "Tokyo", msg.Subject)
	}
}
