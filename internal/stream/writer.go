package stream

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"github.com/durajet/durajet/internal/spawn"
)

const (
	maxCommit      = 1000 // the server's limit on an atomic batch
	maxCommitBytes = 8 << 20
	// batchCost is how many single synced writes take as long as the fixed cost of an atomic batch.
	batchCost = 8

	batchIDHeader       = "Nats-Batch-Id"
	batchSequenceHeader = "Nats-Batch-Sequence"
	batchCommitHeader   = "Nats-Batch-Commit"
)

// writer is group commit: it sends whatever is pending, one commit at a time, and never waits for more.
type writer struct {
	js     jetstream.JetStream
	stream string
	join   func([]*nats.Msg) []*nats.Msg

	probed                time.Time // these three belong to the goroutine that commits; see explainSilence
	diskFull, mayNotProbe bool

	mu         sync.Mutex
	pending    []*group
	committing bool
}

// group is messages that must be stored in order: if one is, so are those before it.
type group struct {
	ctx  context.Context
	msgs []*nats.Msg
	size int
	seq  uint64
	err  error
	done chan struct{}
}

// Write stores messages in order, and returns the sequence of the last. After an error some of the
// leading messages may be stored, or all of them; see Refused. The writer owns the messages afterwards.
func (w *writer) Write(ctx context.Context, msgs ...*nats.Msg) (seq uint64, err error) {
	for len(msgs) > 0 {
		g := &group{ctx: ctx, done: make(chan struct{})}
		count := 0
		for ; count < len(msgs) && count < maxCommit && g.size < maxCommitBytes; count++ {
			g.size += len(msgs[count].Data)
		}
		g.msgs, msgs = msgs[:count], msgs[count:]
		w.enqueue(g)
		select {
		case <-g.done:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
		if g.err != nil {
			return 0, g.err
		}
		seq = g.seq
	}
	return seq, nil
}

func (w *writer) enqueue(g *group) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending = append(w.pending, g); !w.committing {
		w.committing = true
		spawn.Go(w.commitAll)
	}
}

// JoinWith lets the writer store, in place of the messages of a commit, the fewer that join makes of them.
// Writes then keep no order and return no sequence. Call it before the first write.
func (w *writer) JoinWith(join func([]*nats.Msg) []*nats.Msg) { w.join = join }

func (w *writer) commitAll() {
	for groups, count := w.take(); count > 0; groups, count = w.take() {
		if w.join == nil {
			w.commit(groups, count)
		} else {
			w.commitJoined(groups)
		}
	}
}

func (w *writer) commit(groups []*group, count int) {
	if count <= batchCost {
		w.commitSingly(groups)
		return
	}
	err := w.commitBatch(groups)
	if isFull(err) {
		err = errFull // and no refusal: a lone server that fills up partway keeps the batch's first messages
	} else if Refused(err) {
		w.commitApart(groups) // one refused message refuses the whole batch
		return
	}
	for _, g := range groups {
		g.finish(err)
	}
}

func (w *writer) commitJoined(groups []*group) {
	var joined []*group
	for _, msg := range w.join(messagesOf(groups)) {
		joined = append(joined, &group{msgs: []*nats.Msg{msg}, done: make(chan struct{})})
	}
	w.commit(joined, len(joined))
	var err error
	for _, g := range joined {
		err = cmp.Or(err, g.err)
	}
	for _, g := range groups {
		g.finish(err)
	}
}

func messagesOf(groups []*group) (msgs []*nats.Msg) {
	for _, g := range groups {
		msgs = append(msgs, g.msgs...)
	}
	return msgs
}

func (w *writer) take() (groups []*group, count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for size := 0; len(w.pending) > 0 && count+len(w.pending[0].msgs) <= maxCommit && size < maxCommitBytes; {
		g := w.pending[0]
		w.pending[0], w.pending = nil, w.pending[1:]
		if err := g.ctx.Err(); err != nil {
			g.finish(err)
			continue
		}
		groups, count, size = append(groups, g), count+len(g.msgs), size+g.size
	}
	w.committing = count > 0
	return groups, count
}

func (g *group) finish(err error) {
	g.err = err
	close(g.done)
}

// commitSingly sends the first message of every group, then the second, and so on, because a refused
// publish does not stop those pipelined behind it.
func (w *writer) commitSingly(groups []*group) {
	for round := 0; len(groups) > 0; round++ {
		acks, earlier := make([]jetstream.PubAckFuture, len(groups)), w.js.Conn().LastError()
		for i, g := range groups {
			g.msgs[0].Reply = ""
			acks[i], g.err = w.js.PublishMsgAsync(g.msgs[0])
		}
		var unfinished []*group
		for i, g := range groups {
			if g.err == nil {
				g.seq, g.err = w.await(acks[i], earlier)
			}
			if g.err == nil {
				g.msgs = g.msgs[1:]
			}
			if len(g.msgs) > 0 && (g.err == nil || refusedWith(g.err, codeGuardBusy) && round < batchCost) {
				unfinished = append(unfinished, g)
			} else {
				g.finish(g.err)
			}
		}
		groups = unfinished
	}
}

func (w *writer) commitApart(groups []*group) {
	var small []*group
	for _, g := range groups {
		if len(g.msgs) > batchCost && len(groups) > 1 && w.commitBatch([]*group{g}) == nil {
			g.finish(nil)
			continue
		}
		for _, msg := range g.msgs {
			msg.Header.Del(batchIDHeader)
			msg.Header.Del(batchSequenceHeader)
			msg.Header.Del(batchCommitHeader)
		}
		small = append(small, g)
	}
	w.commitSingly(small)
}

func (w *writer) commitBatch(groups []*group) error {
	msgs := messagesOf(groups)
	id, earlier := []string{nuid.Next()}, w.js.Conn().LastError()
	for i, msg := range msgs {
		if msg.Header == nil {
			msg.Header = nats.Header{}
		}
		msg.Reply = ""
		msg.Header[batchIDHeader] = id
		msg.Header.Set(batchSequenceHeader, strconv.Itoa(i+1))
		msg.Header.Del(batchCommitHeader)
	}
	last := msgs[len(msgs)-1]
	last.Header.Set(batchCommitHeader, "1")
	for _, msg := range msgs[:len(msgs)-1] {
		if err := w.js.Conn().PublishMsg(msg); err != nil {
			return err
		}
	}
	ack, err := w.js.PublishMsgAsync(last)
	if err != nil {
		return err
	}
	seq, err := w.await(ack, earlier)
	if err != nil {
		return err
	}
	seq -= uint64(len(msgs))
	for _, g := range groups {
		seq += uint64(len(g.msgs))
		g.seq = seq
	}
	return nil
}

// Refused reports whether err means that a message was not stored. After any other error, it may have been.
func Refused(err error) bool {
	_, answered := errors.AsType[*jetstream.APIError](err)
	return answered || errors.Is(err, nats.ErrMaxPayload)
}

// GuardFailed reports whether err means that the subject's last sequence was not the expected one.
func GuardFailed(err error) bool { return refusedWith(err, jetstream.JSErrCodeStreamWrongLastSequence) }

// codeGuardBusy is a cluster's refusal to check a guard while another write that it concerns is in flight.
const codeGuardBusy = 10164

func refusedWith(err error, code jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == code
}
