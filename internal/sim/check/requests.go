package check

import (
	"strings"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/sim/script"
	"github.com/durajet/durajet/pkg/events"
)

// The tokens of a client's notes and orders begin with these.
const (
	Client = "client"
	Order  = "order"
)

// requests checks guarantee 1: what a stream has taken is recorded, or refused with a reason, and what a
// sender is told is true.
type requests struct {
	all     []*request
	byToken map[string]*request
}

type request struct {
	token           string
	checker         string
	copies, effects int
	sendings        int  // by an orchestration; a receiver that refused one has no record of it, and judges the next anew
	optional        bool // it may find nothing to change
	refused         bool
}

// tokenOf tells a message from all others. It is empty for one that is not followed here.
func tokenOf(m *mail.Message) string {
	switch {
	case m.Event == script.Note.Name() || m.Type == events.UpdateRequested:
		return m.Data.Key
	case m.Type == events.ExecutionStarted && m.Event == "":
		return m.Run
	case m.Type == events.EventRaised && m.Data.Name == script.Note.Name():
		return noteToken(m.Instance, unquote(m.Data.Input))
	case strings.HasPrefix(m.Data.Reason, Order):
		return m.Data.Reason
	}
	return ""
}

func noteToken(receiver, note string) string {
	if strings.HasPrefix(note, Client) {
		return note
	}
	return note + " to " + receiver
}

func unquote(text []byte) string { return strings.Trim(string(text), `"`) }

// Submitted takes a client's message that a stream has acknowledged.
func (j *Judge) Submitted(m *mail.Message) {
	if token := tokenOf(m); token != "" {
		r := j.expect(token)
		r.optional = m.Type == events.ExecutionSuspended || m.Type == events.ExecutionResumed || m.Type == events.ExecutionCancelRequested
	}
}

func (j *Judge) expect(token string) *request {
	r := j.byToken[token]
	if r == nil {
		r = &request{token: token, checker: Durable}
		if strings.HasPrefix(token, Client) || strings.Contains(token, " to ") {
			r.checker = Delivery
		}
		j.byToken[token], j.all = r, append(j.all, r)
	}
	r.copies++
	return r
}

// Accepted takes an owner's word that a message is recorded.
func (j *Judge) Accepted(m *mail.Message) {
	if r := j.byToken[tokenOf(m)]; r != nil && r.effects == 0 && !r.optional {
		j.Fail(Durable, "%s is accepted, and is in no history", r.token)
	}
}

// Refused takes a refusal that has been told or kept.
func (j *Judge) Refused(m *mail.Message) {
	if r := j.byToken[tokenOf(m)]; r != nil {
		r.refused = true
	}
}

func (j *Judge) noteRecorded(r *run, e *events.Event, rewinding bool) {
	token := e.Reason
	if e.Type == events.UpdateRequested {
		token = e.Key
	}
	// A rewind and a continue-as-new each pass on some of what was recorded.
	if passedOn := rewinding && e.Type != events.ExecutionRewound || e.Type == events.ExecutionCancelRequested; !passedOn || !r.recorded[token] {
		j.takesEffect(r.life, token)
	}
}

func (j *Judge) takesEffect(l *life, token string) {
	r := j.byToken[token]
	if r == nil {
		return
	}
	if r.effects++; r.effects > r.copies || l.recorded[token] {
		j.Fail(r.checker, "%s reaches %s a second time", token, l.id)
	}
	l.recorded[token] = true
}

// forgetNotes allows for what a purge erases: an instance that takes the id next cannot know a sender's repeat.
func (j *Judge) forgetNotes(id string) {
	for _, r := range j.all {
		if r.effects > 0 && strings.HasSuffix(r.token, " to "+id) {
			r.copies++
		}
	}
}

func (j *Judge) finishRequests() {
	for _, r := range j.all {
		switch {
		case r.effects == 0 && !r.refused && !r.optional:
			j.Fail(r.checker, "%s was stored, and is neither recorded nor refused", r.token)
		case r.effects > 0 && r.refused && r.copies == 1 && r.sendings <= 1:
			j.Fail(r.checker, "%s took effect, and was also refused", r.token)
		}
	}
}
