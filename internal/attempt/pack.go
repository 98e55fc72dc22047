package attempt

import (
	"bytes"
	"cmp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// Storing and delivering a task costs more than running a brief one. So a worker whose activity is brief
// asks, with each result, for several tasks in one message: a pack.
const (
	maxPack      = 128
	maxPackBytes = 128 << 10
	// packWork is how much running time one pack should hold, so that packs still spread over workers.
	packWork = 5 * time.Millisecond
	// wishLasts is how long a worker's wish for packs holds. It ends sooner, after wishPatience, once tasks
	// go unanswered: the activity may have begun to hang.
	wishLasts    = time.Minute
	wishPatience = 250 * time.Millisecond
)

// Pace measures how long one activity's tasks run in one worker.
type Pace struct {
	Concurrency int
	mean        atomic.Int64 // nanoseconds; a lost update only makes it a little older
}

func (p *Pace) note(ran time.Duration) {
	if mean := p.mean.Load(); mean == 0 {
		p.mean.Store(int64(max(ran, packWork))) // it takes a run of brief tasks to earn packs
	} else {
		p.mean.Store(max(1, mean+(int64(ran)-mean)/16))
	}
}

// Pack is how many tasks the worker would like in one message.
func (p *Pace) Pack() int {
	mean := time.Duration(p.mean.Load())
	if mean == 0 {
		return 1
	}
	return max(1, min(int(packWork/mean), p.Concurrency, maxPack))
}

// Packer joins tasks that are committed together, as far as their workers have asked for that.
type Packer struct {
	mu     sync.Mutex
	wishes map[string]wish // by subject
}

type wish struct {
	pack  int
	until time.Time
}

// Hear notes a worker's wish for the tasks on a subject.
func (p *Packer) Hear(subject string, pack int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.wishes == nil {
		p.wishes = map[string]wish{}
	}
	p.wishes[subject] = wish{min(pack, maxPack), time.Now().Add(wishLasts)}
}

func (p *Packer) size(subject string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	wish, now := p.wishes[subject], time.Now()
	if now.After(wish.until) {
		delete(p.wishes, subject)
		return 1
	}
	if wish.until.Sub(now) > wishPatience {
		wish.until = now.Add(wishPatience)
		p.wishes[subject] = wish
	}
	return wish.pack
}

// Join returns messages that carry the same tasks. A pack's body is a CloudEvents batch, and it has an
// OwnerHeader for each task.
func (p *Packer) Join(tasks []*nats.Msg) (joined []*nats.Msg) {
	bySubject := map[string][]*nats.Msg{}
	for _, task := range tasks {
		if task.Header[ResentHeader] != nil || task.Header[hub.ObjectHeader] != nil || task.Header[CopyHeader] != nil {
			joined = append(joined, task)
		} else {
			bySubject[task.Subject] = append(bySubject[task.Subject], task)
		}
	}
	for subject, tasks := range bySubject {
		for limit := p.size(subject); len(tasks) > 0; {
			count, size := 1, len(tasks[0].Data)
			for ; count < min(limit, len(tasks)) && size+len(tasks[count].Data) <= maxPackBytes; count++ {
				size += len(tasks[count].Data)
			}
			joined, tasks = append(joined, pack(tasks[:count], size)), tasks[count:]
		}
	}
	return joined
}

func pack(tasks []*nats.Msg, size int) *nats.Msg {
	if len(tasks) == 1 {
		return tasks[0]
	}
	body, owners := make([]byte, 0, size+len(tasks)+1), make([]string, len(tasks))
	for i, task := range tasks {
		body, owners[i] = append(append(body, ','), task.Data...), task.Header.Get(OwnerHeader)
	}
	body[0] = '['
	return &nats.Msg{Subject: tasks[0].Subject, Data: append(body, ']'), Header: nats.Header{OwnerHeader: owners}}
}

// IsPack reports whether a message's body holds several tasks.
func IsPack(body []byte) bool { return bytes.HasPrefix(body, []byte("[")) }

// Tasks reads the body of a task's message, or of a pack.
func Tasks(body []byte) ([]*events.Event, error) {
	if IsPack(body) {
		return events.DecodeBatch(body)
	}
	task := new(events.Event)
	return []*events.Event{task}, task.UnmarshalJSON(body)
}

// Without reports whether a stored message has an unwanted task, and returns a copy with the others, if there are any.
func Without(msg *stream.Msg, unwanted func(*events.Event) bool) (rest *nats.Msg, changed bool) {
	tasks, err := Tasks(msg.Data)
	owners := msg.Header.Values(OwnerHeader)
	if err != nil || len(tasks) != len(owners) {
		return nil, false
	}
	var kept []*events.Event
	header := nats.Header{CopyHeader: {cmp.Or(msg.Header.Get(CopyHeader), strconv.FormatUint(msg.Sequence, 10))}}
	for i, task := range tasks {
		if !unwanted(task) {
			kept = append(kept, task)
			header.Add(OwnerHeader, owners[i])
		}
	}
	if len(kept) == 0 || len(kept) == len(tasks) {
		return nil, len(kept) < len(tasks)
	}
	body, err := events.EncodeBatch(kept)
	return &nats.Msg{Subject: msg.Subject, Data: body, Header: header}, err == nil
}
