package bench_test

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/bench"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func streams(env *testenv.Env) (names []string) {
	js, err := jetstream.New(env.Conn)
	require.NoError(env.T, err)
	all := js.StreamNames(env.Ctx)
	for name := range all.Name() {
		names = append(names, name)
	}
	require.NoError(env.T, all.Err())
	return names
}

func TestEveryWorkloadRuns(t *testing.T) {
	env, names := testenv.New(t), load.Names()
	require.NoError(t, bench.WithHub(env.Ctx, env.Conn, env.Log, func(ctx context.Context, c *client.Client) error {
		return load.Each(ctx, len(names), len(names), func(ctx context.Context, i int) error {
			w, err := load.Parse(names[i] + ":2")
			if w.Duration = 50 * time.Millisecond; err == nil {
				_, err = load.Driver{Engine: bench.Engine(c, w.Local)}.Run(ctx, w)
			}
			return err
		})
	}))
}

func TestOnlyLocalWorkloadsRunLocalActivities(t *testing.T) {
	env := testenv.Serve(t, bench.Bindings()...)
	for _, local := range []bool{false, true} {
		input := load.NewMessage()
		_, err := bench.Engine(env.Client, local).Start(env.Ctx, load.Seq5, input)
		require.NoError(t, err)
		for _, task := range env.UntilRecorded(input.ID, events.TaskScheduled, load.SeqSteps) {
			require.Equal(t, local, task.Local)
		}
	}
}

func TestAnInterruptedRunRemovesItsHub(t *testing.T) {
	env := testenv.New(t)
	before := streams(env)
	ctx, interrupt := context.WithCancel(env.Ctx)
	defer interrupt()
	onProgress := writerFunc(func(line []byte) (int, error) { interrupt(); return len(line), nil })

	_, err := bench.Run(ctx, env.Conn, load.Workload{Kind: load.Seq5, Size: 8, Duration: time.Hour}, env.Log, onProgress)

	require.ErrorIs(t, err, context.Canceled)
	require.ElementsMatch(t, before, streams(env))
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestRemovingAHubSparesOneWhoseNameItBegins(t *testing.T) {
	env := testenv.New(t)
	own := streams(env)
	_, err := client.New(env.Ctx, env.Conn, testenv.Hub+"_TASKS")
	require.NoError(t, err)
	both := streams(env)

	require.NoError(t, hub.Delete(env.Ctx, env.Conn, testenv.Hub))

	require.ElementsMatch(t, both, append(streams(env), own...))
}
