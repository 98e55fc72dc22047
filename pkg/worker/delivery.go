package worker

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

const putOffFor = 2 * time.Second

// delivery is one message of an activity's queue: a task, or a pack of them.
type delivery struct {
	msg    *nats.Msg
	tasks  []*events.Event
	owners []string

	mu          sync.Mutex
	unsettled   int
	disposition attempt.Disposition
	extended    time.Time
}

func (q *queue) unpack(msg *nats.Msg) (d *delivery, err error) {
	d = &delivery{msg: msg, owners: msg.Header.Values(attempt.OwnerHeader)}
	d.tasks, err = attempt.Tasks(msg.Data)
	d.unsettled = len(d.tasks)
	foreign := func(task *events.Event) bool { return task.Type != events.TaskScheduled || task.Name != q.activity }
	noOwner := func(subject string) bool { kind, _ := q.hub.Split(subject); return kind != hub.Owner }
	if err == nil && (d.unsettled == 0 || d.unsettled != len(d.owners) || slices.ContainsFunc(d.tasks, foreign) || slices.ContainsFunc(d.owners, noOwner)) {
		err = errors.New("it is not a TaskScheduled of this activity with an owner")
	}
	if parcel := msg.Header.Get(hub.ObjectHeader); err == nil && parcel != "" {
		err = hub.CheckParcelName(parcel)
	}
	return d, err
}

// extend renews the message's lease, once for all its tasks.
func (d *delivery) extend() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.extended) > attempt.RenewEvery/4 {
		d.extended = time.Now()
		_ = d.msg.InProgress() // if this is lost, the task comes again and is claimed
	}
}

// origin is the sequence that stands for the message in claims, and whether its tasks have been with a worker before.
func (d *delivery) origin(meta *nats.MsgMetadata) (seq uint64, redelivered bool) {
	if pack, err := strconv.ParseUint(d.msg.Header.Get(attempt.CopyHeader), 10, 64); err == nil {
		return pack, true
	}
	return meta.Sequence.Stream, meta.NumDelivered > 1
}

// putBack stores a task of a pack by itself, so that it need not wait for the rest of the pack to end.
func (q *queue) putBack(job *attempt.Job) error {
	body, err := job.Task.MarshalJSON()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), stream.Timeout)
	defer cancel()
	header := nats.Header{attempt.OwnerHeader: {job.Owner}, attempt.CopyHeader: {strconv.FormatUint(job.Copy, 10)}}
	_, err = q.hub.Tasks.Write(ctx, &nats.Msg{Subject: q.hub.Of(hub.Task, q.activity), Data: body, Header: header})
	return err
}

// settle notes what one task needs, and with the last task settles the message. If any task must come
// again they all do, and the claims of those that are done are refused.
func (d *delivery) settle(disposition attempt.Disposition) (last bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.disposition = max(d.disposition, disposition)
	if d.unsettled--; d.unsettled > 0 {
		return false
	}
	switch d.disposition { // if this is lost, the message comes again
	case attempt.Acknowledge:
		_ = d.msg.Ack()
	case attempt.GiveBack:
		_ = d.msg.Nak()
	case attempt.PutOff:
		_ = d.msg.NakWithDelay(putOffFor)
	case attempt.Leave:
	}
	return true
}
