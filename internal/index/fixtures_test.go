package index_test

import (
	"context"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/index"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func openHub(e *testenv.Env) *hub.Hub {
	h, err := hub.Open(e.Ctx, e.Conn, testenv.Hub, hub.Options{})
	require.NoError(e.T, err)
	return h
}

// host starts an index and waits until it answers. The function that it returns cuts it off as kill -9 would.
func host(e *testenv.Env) (crash func()) {
	nc := e.Connect()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { index.Host(ctx, nc, e.Log) })
	crash = func() {
		nc.Close()
		cancel()
		running.Wait()
	}
	e.T.Cleanup(crash)
	e.Until("the index answers", func() bool {
		_, err := e.Conn.RequestWithContext(e.Ctx, hub.SubjectsOf(testenv.Hub).Of("index"), []byte("{}"))
		return err == nil
	})
	return crash
}

func overview(e *testenv.Env) *client.Overview {
	e.T.Helper()
	o, err := e.Client.Overview(e.Ctx)
	require.NoError(e.T, err)
	return o
}

func pageOf(e *testenv.Env, filter client.Filter) *client.Page {
	e.T.Helper()
	page, err := e.Client.Page(e.Ctx, filter)
	require.NoError(e.T, err)
	return page
}

// pages follows a filter's cursors to the end.
func pages(e *testenv.Env, filter client.Filter) []client.Summary {
	e.T.Helper()
	all := []client.Summary{}
	for {
		page := pageOf(e, filter)
		if all = append(all, page.Instances...); page.Next == "" {
			return all
		}
		if filter.After = page.Next; filter.Limit > 0 {
			require.Len(e.T, page.Instances, filter.Limit)
		}
	}
}

func ids(summaries []client.Summary) []string {
	list := []string{}
	for _, s := range summaries {
		list = append(list, s.ID)
	}
	return list
}

// forged is an instance whose turns are written with no orchestrator, which is far cheaper.
type forged struct {
	client.Summary
	head   history.Head
	length int
}

// begin writes the first turn of a run, which replaces any earlier one.
func (f *forged) begin(ctx context.Context, h *hub.Hub) error {
	started := &events.Event{Type: events.ExecutionStarted, Data: events.Data{Name: f.Name, Lineage: &events.Lineage{FirstRun: "first", CreatedAt: f.CreatedAt}}}
	if f.Parent != "" {
		started.Parent = &events.Parent{Instance: f.Parent}
	}
	f.length = 0
	return f.write(ctx, h, history.Turn{Tags: f.Tags}, started)
}

// advance writes a later turn.
func (f *forged) advance(ctx context.Context, h *hub.Hub) error {
	return f.write(ctx, h, history.Turn{}, &events.Event{Type: events.EventRaised, Data: events.Data{Name: "note"}})
}

func (f *forged) write(ctx context.Context, h *hub.Hub, turn history.Turn, batch ...*events.Event) (err error) {
	switch f.Phase {
	case events.Completed:
		batch = append(batch, &events.Event{Type: events.ExecutionCompleted})
	case events.Failed:
		batch = append(batch, &events.Event{Type: events.ExecutionFailed, Data: events.Data{Failure: &events.Failure{Message: f.Error}}})
	default:
	}
	newRun := f.length == 0
	for _, event := range batch {
		f.length++
		event.Instance, event.Run, event.Position, event.Time = f.ID, "run", f.length, time.Now().UTC()
	}
	turn.Name, turn.Phase = f.Name, f.Phase
	f.head, err = history.Append(ctx, h, f.ID, f.head, turn, batch, newRun)
	return err
}
