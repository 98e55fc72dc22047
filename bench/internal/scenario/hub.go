package scenario

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/internal/bench"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/pkg/client"
)

// HubName is the name of every scenario's hub.
const HubName = "bench"

// Subjects are the hub's.
var Subjects = hub.SubjectsOf(HubName)

// Hub is a synced NATS server, an orchestrator and a worker, each a process, and a client in this one.
type Hub struct {
	NATS, Orchestrator, Worker *rig.Process

	URL    string
	JS     jetstream.JetStream
	Client *client.Client

	site *rig.Site
	role string
}

// WithHub runs use on a fresh hub that has warmed up.
func WithHub(ctx context.Context, use func(*Hub), workerFlags ...string) {
	h := &Hub{role: rig.Build(ctx, rig.Bench, "./internal/scenario/role", "role"), site: rig.NewSite()}
	defer h.site.Close()
	h.URL, h.NATS = h.site.NATS(ctx, 1)
	nc := rig.Must(nats.Connect(h.URL))
	defer nc.Close()
	h.JS, h.Client = rig.Must(jetstream.New(nc)), rig.Must(client.New(ctx, nc, HubName))
	h.Orchestrator, h.Worker = h.Start(ctx, "orchestrator"), h.Start(ctx, "worker", workerFlags...)
	h.WarmUp(ctx)
	use(h)
}

// Start starts another "orchestrator" or "worker", and waits until it is ready.
func (h *Hub) Start(ctx context.Context, role string, flags ...string) *rig.Process {
	health := "127.0.0.1:" + rig.FreePorts(1)[0]
	args := append([]string{role, "--server", h.URL, "--hub", HubName, "--health", health}, flags...)
	return h.site.Start(rig.Command(ctx, h.role, args...)).Until(ctx, func() error {
		response, err := http.Get("http://" + health + "/healthz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	})
}

// WarmUp returns once the orchestrator is at work on its partitions.
func (h *Hub) WarmUp(ctx context.Context) {
	rig.Check(load.Driver{Engine: h.Engine()}.WarmUp(ctx, time.Second))
}

// Engine runs the workflows of package load, with dispatched activities.
func (h *Hub) Engine() load.Engine { return bench.Engine(h.Client, false) }

// Run measures a workload of package load.
func (h *Hub) Run(ctx context.Context, w load.Workload) load.Result {
	rig.Say("running %s", w)
	engine := h.Engine()
	if w.Sleeps() {
		// The code that would tell the driver runs elsewhere, so a start's receipt and the notice of an end do.
		prefix := Subjects.Of(hub.Done, "")
		ends := rig.Must(h.JS.Conn().Subscribe(prefix+"*", func(m *nats.Msg) { load.Awake(strings.TrimPrefix(m.Subject, prefix)) }))
		defer func() { _ = ends.Unsubscribe() }() // fails only on a closed connection
		rig.Check(ends.SetPendingLimits(-1, -1))
		engine = func(ctx context.Context, workflow string, m load.Message) (load.Wait, error) {
			defer load.Asleep(m.ID)
			return h.Engine()(ctx, workflow, m)
		}
	}
	return rig.Must(load.Driver{Engine: engine}.Run(ctx, w))
}

// Call runs a Job, raises the events that it waits for, and checks its result.
func (h *Hub) Call(ctx context.Context, plan Plan, options ...client.StartOption) error {
	run, err := client.Start(ctx, h.Client, Job, plan, options...)
	for i := 0; i < plan.Events && err == nil; i++ {
		_, err = client.Raise(ctx, h.Client, run.ID, Add, 1)
	}
	if err != nil {
		return err
	}
	return plan.Check(run.Result(ctx))
}

// StoredMB is the size of the hub's streams and buckets whose names have one of the words.
func (h *Hub) StoredMB(ctx context.Context, words ...string) (size float64) {
	for _, word := range words {
		found, streams := false, h.JS.ListStreams(ctx)
		for stream := range streams.Info() {
			if strings.Contains(stream.Config.Name, word) {
				found, size = true, size+float64(stream.State.Bytes)/1e6
			}
		}
		if rig.Check(streams.Err()); !found {
			rig.Check(errors.New("the hub has no store " + word))
		}
	}
	return size
}
