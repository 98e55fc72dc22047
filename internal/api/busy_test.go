package api_test

import (
	"testing"

	"github.com/nats-io/nats.go/micro"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

func TestRequestsPastTheLimitAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	waiter, never := durable.NewOrchestration[int, int]("waiter"), durable.NewEvent[int]("never")
	hold := durable.NewUpdate[string, int]("hold")
	c := caller{testenv.Serve(t, waiter.Bind(func(ctx *durable.Context, _ int) (int, error) {
		hold.Handle(ctx, nil, func(ctx *durable.Context, _ string) (int, error) { return never.Wait(ctx) })
		return 0, ctx.Sleep(testenv.Patience)
	}))}
	id := testenv.Start(c.Env, waiter, 0).ID
	answers, err := c.Conn.SubscribeSync(c.Conn.NewInbox())
	require.NoError(t, err)
	for range 2100 {
		require.NoError(t, c.Conn.PublishRequest("durajet."+testenv.Hub+".api.update."+id, answers.Subject, []byte(`{"name":"hold","data":""}`)))
	}
	first, err := answers.NextMsgWithContext(c.Ctx)
	require.NoError(t, err)
	require.Equal(t, "429", first.Header.Get(micro.ErrorCodeHeader), "%s", first.Data)
	c.until(id, events.Running) // the other endpoints go on
}
