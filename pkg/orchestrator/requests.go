package orchestrator

import (
	"strings"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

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
		read := p.readClaim
		if strings.HasSuffix(request.Subject, "."+attempt.ResultToken) {
			read = p.readResult
		}
		l := read(request.Data, func(answer attempt.Answer) { respond(request, answer) })
		if l == nil {
			p.requests.Release(weight)
			respond(request, attempt.Unavailable)
			return
		}
		if l.Leave = func() { p.requests.Release(weight) }; l.Claim != nil {
			p.postClaim(l)
		} else {
			p.instances.post(l.Instance, l)
		}
	})
}

// respond may fail unnoticed: a worker that hears nothing asks again.
func respond(request *nats.Msg, answer attempt.Answer) { _ = request.Respond([]byte(answer)) }

func (p *partition) owns(id string) bool { return hub.PartitionOf(id, p.partitions) == p.number }

func (p *partition) readResult(body []byte, respond func(attempt.Answer)) *instance.Letter {
	result, m, err := mail.ParseResult(body)
	if err != nil || !p.owns(m.Instance) || m.Object != "" {
		return nil // the intake, where it goes next, keeps a bad one with its reason
	}
	p.packer.Hear(p.hub.Of(hub.Task, result.Activity), result.Pack)
	return instance.FromWorker(m, respond)
}

func (p *partition) readClaim(body []byte, respond func(attempt.Answer)) *instance.Letter {
	c, err := codec.Unmarshal[attempt.Claim](body)
	if err != nil || events.CheckInstanceID(c.Instance) != nil || !p.owns(c.Instance) {
		return nil
	}
	return instance.FromClaim(c, respond)
}

func (p *partition) postClaim(l *instance.Letter) {
	if !l.Claim.MayHaveResult() {
		p.instances.post(l.Claim.Instance, l)
		return
	}
	go func() {
		if err := p.catchUp(p.reading); err != nil {
			instance.Finish(false, l)
			return
		}
		p.instances.post(l.Claim.Instance, l)
	}()
}

// serveQueries takes clients' questions to instances.
func (p *partition) serveQueries() (*nats.Subscription, error) {
	room := semaphore.NewWeighted(queryBytes)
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
		weight := int64(min(len(request.Data)+letterBytes, queryBytes))
		if !room.TryAcquire(weight) {
			askAgain(false)
			return
		}
		p.instances.post(query.Instance, &instance.Letter{
			Kind: instance.Asked, Question: &instance.Question{Query: query, Respond: answer}, Done: askAgain, Leave: func() { room.Release(weight) },
		})
	})
}
