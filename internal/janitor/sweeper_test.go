package janitor_test

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/janitor"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/worker"
)

func (r rig) sweep(s *janitor.Sweeper, times int) {
	for range times {
		require.NoError(r.T, s.Sweep(r.Ctx))
	}
}

func (r rig) objects(store *hub.Objects) (names []string, loose int) {
	described, chunks, err := store.Inventory(r.Ctx)
	require.NoError(r.T, err)
	for _, object := range described {
		names = append(names, object.Name)
	}
	return names, len(chunks)
}

func (r rig) parcel(task *events.Event) (name string) {
	var err error
	if task == nil {
		name, err = r.hub.Parcels.PutParcel(r.Ctx, []byte("1"))
	} else {
		name, err = r.hub.Parcels.PutParcelOf(r.Ctx, task, []byte("1"))
	}
	require.NoError(r.T, err)
	return name
}

func TestTheSweeperTakesOnlyParcelsThatNothingNames(t *testing.T) {
	r := newRig(t)
	server := r.serve(0)
	r.start(caller, "open", "")
	r.start(caller, "closed", "")
	r.terminate("closed")
	server.Stop()
	inIntake, inResult, inInbox, inTask, late := r.parcel(nil), r.parcel(nil), r.parcel(nil), r.parcel(nil), r.parcel(nil)
	awaited := r.parcel(r.History("open")[1])
	r.parcel(r.History("closed")[1])
	r.parcel(nil)
	naming := func(subject, parcel string) *nats.Msg {
		return &nats.Msg{Subject: r.hub.Of(subject), Header: nats.Header{hub.ObjectHeader: {parcel}}}
	}
	r.write(r.hub.Intake, naming("start.echo.a", inIntake))
	r.write(r.hub.Tasks, naming("task.any", inTask))
	result, err := codec.Marshal(&mail.Result{Instance: "a", Task: "run.1", Object: inResult})
	require.NoError(t, err)
	r.publish("result.a", string(result))
	letter, err := (&mail.Message{Type: events.EventRaised, Instance: "a", Object: inInbox}).ToInbox(r.Ctx, r.hub, partitions)
	require.NoError(t, err)
	r.write(r.hub.Inbox, letter)
	uploading := r.hub.Parcels.ChunkSubject(&jetstream.ObjectInfo{NUID: "uploading"})
	r.write(r.hub.Parcels.Stream, &nats.Msg{Subject: uploading})
	r.write(r.hub.Parcels.Stream, &nats.Msg{Subject: r.hub.Parcels.ChunkSubject(&jetstream.ObjectInfo{NUID: "abandoned"})})

	sweeper := janitor.NewSweeper(r.hub)
	r.sweep(sweeper, janitor.Sightings-1)
	names, loose := r.objects(r.hub.Parcels)
	require.Len(t, names, 8)
	require.Equal(t, 2, loose)

	r.write(r.hub.Intake, naming("raise.a.word", late))
	r.write(r.hub.Parcels.Stream, &nats.Msg{Subject: uploading})
	r.sweep(sweeper, 1)
	names, loose = r.objects(r.hub.Parcels)
	assert.ElementsMatch(t, []string{inIntake, inResult, inInbox, inTask, late, awaited}, names)
	assert.Equal(t, 1, loose)
	assert.Equal(t, 2, r.count(r.hub.Parcels.Stream, uploading))
}

func TestTheSweeperTakesOnlyBodiesThatNoTurnCanName(t *testing.T) {
	r := newRig(t)
	r.serve(0)
	orphan := func(id string) string {
		turn := &nats.Msg{Subject: r.hub.OfInstance(hub.History, id), Data: []byte(large), Header: nats.Header{}}
		require.NoError(t, r.hub.Fit(r.Ctx, turn, "[]"))
		return turn.Header.Get(hub.ObjectHeader)
	}
	r.start(waiter, "a", large)
	r.publish("start.echo.bad", large[:900<<10]+"\xff")
	r.Until("it is rejected", func() bool { return r.count(r.hub.Rejected, ">") == 1 })
	named, _ := r.objects(r.hub.Bodies)
	require.Len(t, named, 2)
	orphan("gone")
	possible := orphan("a")

	sweeper := janitor.NewSweeper(r.hub)
	r.sweep(sweeper, janitor.Sightings)
	names, _ := r.objects(r.hub.Bodies)
	assert.ElementsMatch(t, append(named, possible), names)

	r.raise("a")
	r.sweep(sweeper, janitor.Sightings)
	names, _ = r.objects(r.hub.Bodies)
	assert.ElementsMatch(t, named, names)
}

func TestTheSweeperTakesProgressWhoseRunIsGone(t *testing.T) {
	r := newRig(t)
	r.serve(0)
	r.Worker(worker.Config{}, saveAndFail)
	r.finish(saver, "kept", "")
	r.finish(saver, "reused", "")
	_, err := client.Start(r.Ctx, r.Client, waiter, "", client.WithID("reused"), client.WithReuse())
	require.NoError(t, err)
	require.Equal(t, 2, r.keys("progress.>"))
	r.sweep(janitor.NewSweeper(r.hub), 1)
	assert.Equal(t, 1, r.keys("progress.>"))
	assert.Equal(t, 1, r.keys("progress."+r.History("kept")[0].Run+".*"))
}
