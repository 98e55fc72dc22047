package lookup

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
)

const headersPerFetch = 4096

var errHeadersLost = errors.New("part of the list was lost on its way from the server; try again")

// eachLastTurn visits the header of every instance's last turn, and of the turns that are stored meanwhile.
// It reads until none is left, because a new run can replace a turn before its header is read.
// With a sequence other than zero, it visits every turn from there on instead.
func eachLastTurn(ctx context.Context, h *hub.Hub, from uint64, visit func(msg jetstream.Msg, seq uint64)) error {
	config := jetstream.ConsumerConfig{
		FilterSubject: h.Of(hub.History, ">"), DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy, HeadersOnly: true,
		AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: stream.ConsumerLinger, MemoryStorage: true, Replicas: 1,
	}
	if from > 0 {
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, from
	}
	consumer, err := h.History.CreateConsumer(ctx, config)
	if err != nil {
		return err
	}
	defer h.History.Forget(consumer)

	for received := uint64(0); ctx.Err() == nil; {
		batch, err := consumer.FetchNoWait(headersPerFetch)
		if err != nil {
			return err
		}
		caughtUp := false
		for msg := range batch.Messages() {
			meta, err := msg.Metadata()
			if err != nil {
				return err
			}
			if received++; meta.Sequence.Consumer != received {
				return errHeadersLost
			}
			caughtUp = caughtUp || meta.NumPending == 0
			visit(msg, meta.Sequence.Stream)
		}
		if err := batch.Error(); err != nil || caughtUp {
			return err
		}
		// A fetch that timed out looks like one that found nothing.
		switch info, err := consumer.Info(ctx); {
		case err != nil:
			return err
		case info.Delivered.Consumer != received:
			return errHeadersLost
		case info.NumPending == 0:
			return nil
		}
	}
	return ctx.Err()
}
