package index

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
)

const (
	// readEvery is how often the history is read when nobody asks. Reading in bulk costs the server far less than
	// being woken for each turn.
	readEvery = 500 * time.Millisecond
	// farBehind is the number of unread turns from which callers are told to wait.
	farBehind = 100_000
	// purgeMemory is longer than a purged instance's start stays above its cursor.
	purgeMemory = time.Minute
	maxWaiting  = 256
)

// errReplaced means that the history is no longer the one that the model was made from.
var errReplaced = errors.New("the history has been replaced")

// server keeps the model of one hub and answers for it, all on one goroutine.
type server struct {
	*model
	log      *slog.Logger
	born     time.Time // when the history's stream was created
	sweep    sweep
	building atomic.Bool
}

// serve returns when ctx ends, or the hub is gone.
func serve(ctx context.Context, nc *nats.Conn, name string, log *slog.Logger) error {
	h, err := hub.Open(ctx, nc, name, hub.Options{MustExist: true})
	if err != nil {
		return err
	}
	s := &server{model: newModel(h), log: log, born: h.History.CachedInfo().Created}
	requests := make(chan *nats.Msg, maxWaiting)
	sub, err := nc.QueueSubscribe(h.Of(subjectToken), subjectToken, func(msg *nats.Msg) {
		if s.building.Load() || len(requests) == maxWaiting {
			respond(msg, answer{Building: true})
		} else {
			requests <- msg
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }() // fails only on a closed connection

	err = s.catchUp(ctx)
	for ticks := time.Tick(readEvery); !errors.Is(err, errReplaced) && !errors.Is(err, jetstream.ErrStreamNotFound) && !nc.IsClosed(); {
		select {
		case <-ticks:
			if err = s.catchUp(ctx); err == nil {
				err = s.dropRemoved(ctx)
			}
		case msg := <-requests:
			waiting := []*nats.Msg{msg}
			for range len(requests) {
				waiting = append(waiting, <-requests)
			}
			err = s.answerAll(ctx, waiting)
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

// catchUp reads all that was stored before the call.
func (s *server) catchUp(ctx context.Context) error {
	info, err := s.hub.History.Info(ctx)
	if err != nil {
		return err
	}
	state := info.State
	if !info.Created.Equal(s.born) || state.LastSeq < s.cursor {
		return errReplaced
	}
	if state.FirstSeq > s.front {
		s.front = state.FirstSeq
		s.sweep.missing -= s.removeAll(func(r *row) bool { return r.cutOff(s.front) })
	}
	if min(state.Msgs, state.LastSeq-s.cursor) > farBehind {
		s.log.Info("building the index", "instances", state.NumSubjects)
		s.building.Store(true)
		defer s.building.Store(false)
		s.rows = slices.Grow(s.rows, max(0, int(state.NumSubjects)-len(s.rows)))
	}
	maps.DeleteFunc(s.purged, func(_ string, t tombstone) bool { return state.LastTime.Sub(t.at) > purgeMemory })
	return s.readOn(ctx, state.LastSeq)
}

// answerAll catches up once, after the requests came, so that each caller sees its own writes.
func (s *server) answerAll(ctx context.Context, requests []*nats.Msg) error {
	var unread []row
	err := s.backlog.Update(ctx, s.hub)
	if err == nil {
		err = s.catchUp(ctx)
	}
	if err == nil {
		unread, err = s.unread(ctx)
	}
	for _, msg := range requests {
		var a answer
		if r, bad := codec.Unmarshal[request](msg.Data); err == nil && bad == nil {
			a = s.answer(r, unread)
		}
		respond(msg, a)
	}
	return err
}

func (s *server) answer(r *request, unread []row) answer {
	if r.Filter == nil {
		overview := s.tally(unread, time.Now())
		overview.Indexed = true
		return answer{Overview: overview}
	}
	q, err := compile(*r.Filter)
	if err != nil {
		return answer{}
	}
	q.Limit = min(cmp.Or(q.Limit, maxPerAnswer), maxPerAnswer)
	return answer{Page: s.search(q, unread)}
}

// respond sends an answer, with as much of its page as fits in any server's message.
func respond(request *nats.Msg, a answer) {
	const room = 1<<20 - 4<<10
	body, err := codec.Marshal(&a)
	for err == nil && len(body) > room && a.Page != nil {
		a.Page.cut(max(1, len(a.Page.Instances)*3/4*room/len(body)))
		body, err = codec.Marshal(&a)
	}
	if err != nil || request.Respond(body) != nil {
		_ = request.Respond([]byte("{}")) // else the caller times out, and does as it would on this answer
	}
}
