package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/pkg/client"
)

// lightJobs are those of a chaos run, with short waits.
func lightJobs() func() job {
	random := rand.New(rand.NewPCG(1, 1))
	return func() job {
		j := randomJob(random)
		j.Sleep, j.Backoff, j.Work = min(j.Sleep, time.Second), min(j.Backoff, time.Second), min(j.Work, time.Second)
		return j
	}
}

// whileFull has instances under way when room runs out, and more that callers try to start while there is none.
func whileFull(t *testing.T, fill, free func(context.Context, *run) error, isExpected func(error) bool) script {
	return func(ctx context.Context, r *run) error {
		next := lightJobs()
		err := errors.Join(r.traffic.spread(ctx, 100, 500*time.Millisecond, next), fill(ctx, r), r.traffic.spread(ctx, 100, time.Second, next))
		if err != nil {
			return err
		}
		assert.Less(t, r.watch.ended(), 150, "work went on with no room")
		var refusal error
		err = r.until(ctx, "a start is refused", func() bool {
			_, refusal = client.Start(ctx, r.traffic.client, errand, job{}, client.WithID("unwatched"+childOf("")))
			return isExpected(refusal)
		})
		t.Log(refusal)
		return errors.Join(err, free(ctx, r))
	}
}

func isFull(err error) bool { return errors.Is(err, client.ErrFull) }

func fillStorage(ctx context.Context, r *run) error {
	_, err := r.hub.JS.CreateStream(ctx, jetstream.StreamConfig{Name: "ballast", Replicas: r.servers})
	for size := 0; err == nil && size < 4*r.storageMB<<20; size += 256 << 10 {
		_, err = r.hub.JS.Publish(ctx, "ballast", make([]byte, 256<<10))
	}
	if _, refused := errors.AsType[*jetstream.APIError](err); refused {
		return nil
	}
	return errors.Join(errors.New("JetStream refused nothing"), err)
}

func freeStorage(ctx context.Context, r *run) error { return r.hub.JS.DeleteStream(ctx, "ballast") }

func TestAtJetStreamsLimitStartsAreRefusedByNameAndWorkGoesOnWithRoom(t *testing.T) {
	t.Parallel()
	try(t, settings{servers: 1, storageMB: 4}, whileFull(t, fillStorage, freeStorage, isFull))
}
