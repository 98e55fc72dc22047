package orchestrator

import (
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
)

func (p *partition) ownerSubject() string { return p.hub.OfPartition(hub.Owner, p.number) }

// serveWorkers takes results and claims straight from workers, with no write in between.
func (p *partition) serveWorkers() (*nats.Subscription, error) {
	return p.hub.Conn.QueueSubscribe(p.ownerSubject()+".*", hub.Owner, func(request *nats.Msg) {
		// With no room, a worker stores its result in the intake, or claims again later.
		weight := int64(min(len(request.Data)+perRequest, requestBytes))
		if !p.requests.TryAcquire(weight) {
			respond(request, attempt.Unavailable)
			return
		}
		l := &instance.Letter{Done: closing(request), Leave: func() { p.requests.Release(weight) }}
		if strings.HasSuffix(request.Subject, "."+attempt.ResultToken) {
			p.onResult(request, l)
		} else {
			p.onClaim(request, l)
		}
	})
}

// respond may fail unnoticed: a worker that hears nothing asks again.
func respond(request *nats.Msg, answer attempt.Answer) { _ = request.Respond([]byte(answer)) }

// closing answers a request once its letter is acknowledged, which lets the worker acknowledge the task.
func closing(request *nats.Msg) func(bool) {
	return func(ok bool) {
		if ok {
			respond(request, attempt.Closed)
		} else {
			respond(request, attempt.Unavailable)
		}
	}
}

func (p *partition) owns(id string) bool { return hub.PartitionOf(id, p.partitions) == p.number }

func (p *partition) onResult(request *nats.Msg, l *instance.Letter) {
	result, m, err := mail.ParseResult(request.Data)
	if err != nil || !p.owns(m.Instance) || m.Object != "" {
		instance.Finish(false, l) // the intake, where it goes next, keeps a bad one with its reason
		return
	}
	p.packer.Hear(p.hub.Of(hub.Task, result.Activity), result.Pack)
	l.Message, l.Cause = m, true
	p.instances.post(m.Instance, l)
}

func (p *partition) onClaim(request *nats.Msg, l *instance.Letter) {
	c := &instance.Claim{Respond: func(answer attempt.Answer) { respond(request, answer) }}
	var err error
	if c.Claim, err = codec.Unmarshal[attempt.Claim](request.Data); err == nil {
		c.Run, c.Position, err = events.ParseID(c.Task)
	}
	if err != nil || events.CheckInstanceID(c.Instance) != nil || !p.owns(c.Instance) {
		instance.Finish(false, l)
		return
	}
	l.Kind, l.Claim, l.Cause = instance.Claimed, c, c.Copy != 0
	if c.Running || !c.Redelivered && !c.Resent {
		p.instances.post(c.Instance, l)
		return
	}
	go func() { // a result for the task may be stored and not yet read
		if err := p.catchUp(p.reading); err != nil {
			instance.Finish(false, l)
			return
		}
		p.instances.post(c.Instance, l)
	}()
}

// serveQueries takes clients' questions to instances.
func (p *partition) serveQueries() (*nats.Subscription, error) {
	return p.hub.Conn.QueueSubscribe(p.hub.OfPartition(hub.Query, p.number), hub.Query, func(request *nats.Msg) {
		answer := func(verdict mail.Verdict) {
			body, _ := codec.Marshal(&verdict)
			_ = request.Respond(body) // a caller that hears nothing asks again
		}
		askAgain := func(ok bool) {
			if !ok {
				_ = request.Respond(nil)
			}
		}
		query, err := codec.Unmarshal[mail.Query](request.Data)
		if err != nil || events.CheckInstanceID(query.Instance) != nil || !p.owns(query.Instance) {
			answer(mail.Verdict{Refusal: mail.Invalid, Reason: "the request is not a query for an instance of this partition"})
			return
		}
		l := &instance.Letter{Kind: instance.Asked, Question: &instance.Question{Query: query, Respond: answer}, Done: askAgain}
		if p.postBounded(p.reading, query.Instance, l, len(request.Data)) != nil {
			askAgain(false)
		}
	})
}
