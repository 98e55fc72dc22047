package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nuid"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/stream"
)

const (
	// firstCheck is how long a verdict may take before the client asks whether any orchestrator is up.
	firstCheck = 100 * time.Millisecond
	// verdictPatience is how long the client waits for a verdict while one is.
	verdictPatience = 15 * time.Second
)

// Receipt says how far a message that is stored has got.
type Receipt struct {
	// Decided says that an orchestrator accepted it. If not, it is stored and not yet decided, because no
	// orchestrator is up or they are far behind; a later refusal shows in Rejected.
	Decided bool
}

// verdicts matches the orchestrators' answers to the calls that wait for them.
type verdicts struct {
	name string
	sub  *nats.Subscription

	mu      sync.Mutex
	count   uint64
	waiting map[string]chan mail.Verdict
	endings map[string]*ending
}

// ending is where the owner tells a starter of the end of a brief instance. That spares its wait a
// subscription and a read.
type ending struct {
	over   chan struct{} // closed when the notice has come, or is no longer expected
	notice []byte
	expiry *time.Timer
}

func (v *verdicts) expectEnd(token string) *ending {
	v.mu.Lock()
	defer v.mu.Unlock()
	e := &ending{over: make(chan struct{}), expiry: time.AfterFunc(pollEvery, func() { v.end(token, nil) })}
	v.endings[token] = e
	return e
}

func (v *verdicts) end(token string, notice []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if e := v.endings[token]; e != nil {
		delete(v.endings, token)
		e.expiry.Stop()
		e.notice = notice
		close(e.over)
	}
}

func (v *verdicts) listen(h *hub.Hub) (err error) {
	v.name, v.waiting, v.endings = nuid.Next(), map[string]chan mail.Verdict{}, map[string]*ending{}
	prefix := h.Of(hub.Verdict, "")
	v.sub, err = h.Conn.Subscribe(prefix+v.name+".>", func(msg *nats.Msg) {
		token, ended := strings.CutSuffix(strings.TrimPrefix(msg.Subject, prefix), "."+hub.Done)
		if ended {
			v.end(token, msg.Data)
			return
		}
		answer := ""
		if verdict, err := codec.Unmarshal[mail.Verdict](msg.Data); err == nil {
			if waiter := v.take(token); waiter != nil {
				waiter <- *verdict
				answer = mail.Heard
			}
		}
		if msg.Reply != "" {
			_ = msg.Respond([]byte(answer)) // if this is lost, the refusal is kept as well
		}
	})
	return err
}

func (v *verdicts) close() { _ = v.sub.Unsubscribe() } // fails only if it has ended already

func (v *verdicts) expect() (token string, waiter chan mail.Verdict) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.count++
	token, waiter = v.name+"."+strconv.FormatUint(v.count, 10), make(chan mail.Verdict, 1)
	v.waiting[token] = waiter
	return token, waiter
}

func (v *verdicts) take(token string) chan mail.Verdict {
	v.mu.Lock()
	defer v.mu.Unlock()
	waiter := v.waiting[token]
	delete(v.waiting, token)
	return waiter
}

// send stores a message and waits for its verdict, for as long as one can be expected. With none, it returns nil.
func (c *Client) send(ctx context.Context, to *stream.Stream, build func(reply string) (*nats.Msg, error)) (*mail.Verdict, error) {
	token, waiter := c.verdicts.expect()
	msg, err := build(token)
	if err != nil {
		c.verdicts.take(token)
		return nil, fmt.Errorf("not stored: %w", stream.Explain(err))
	}
	if _, err = to.Write(ctx, msg); err != nil {
		c.verdicts.take(token)
		if stream.Refused(err) {
			return nil, fmt.Errorf("not stored: %w", stream.Explain(err))
		}
		return nil, fmt.Errorf("not known to be stored: %w", stream.Explain(err))
	}
	for began, wait := time.Now(), firstCheck; ctx.Err() == nil && time.Since(began) < verdictPatience; wait = time.Second {
		select {
		case verdict := <-waiter:
			c.answered.Store(time.Now().UnixNano())
			return checked(&verdict)
		case <-time.After(wait):
		case <-ctx.Done():
		}
		if !c.hub.Served(ctx) {
			break
		}
	}
	if c.verdicts.take(token) == nil { // it came just now
		return checked(new(<-waiter))
	}
	return nil, nil
}

func receiptOf(verdict *mail.Verdict, err error) (Receipt, error) {
	return Receipt{Decided: verdict != nil}, err
}

// checked turns a refusal into an error.
func checked(verdict *mail.Verdict) (*mail.Verdict, error) {
	if verdict.Refusal == "" {
		return verdict, nil
	}
	kinds := map[mail.Refusal]error{mail.Exists: ErrExists, mail.Unknown: ErrNotFound, mail.Finished: ErrFinished, mail.Unfinished: ErrRunning, mail.Unmatched: ErrNoRetry}
	kind := cmp.Or(kinds[verdict.Refusal], ErrRejected)
	if verdict.Failure != nil {
		kind = errors.Join(kind, verdict.Failure)
	}
	return nil, &refusedError{kind, verdict.Reason}
}

// refusedError is a sentinel in the orchestrator's own words.
type refusedError struct {
	kind   error
	reason string
}

func (e *refusedError) Error() string { return e.reason }
func (e *refusedError) Unwrap() error { return e.kind }
