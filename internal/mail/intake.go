package mail

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// Headers of a message to the intake.
const (
	// KeyHeader makes a repeat of a start or an event count once.
	KeyHeader = "Durajet-Key"
	// ReplyHeader is the Go client's token for the verdict. With it, the body is never taken for a CloudEvent.
	ReplyHeader = "Durajet-Reply"
	// RunHeader limits a purge, or an order about an instance or its retries, to the instance whose start named this run.
	RunHeader = "Durajet-Run"
)

// MaxReason is how many bytes of the reason for an order are kept.
const MaxReason = 1 << 10

// Parse turns a message of the intake into one for the inbox. It depends on the stored message alone, so
// reading one again gives the same result. With an error, the message holds what could be read.
func Parse(subjects hub.Subjects, raw *stream.Msg) (*Message, error) {
	m := &Message{Intake: raw.Sequence, Stored: raw.Time}
	if reply := raw.Header.Get(ReplyHeader); isReply(reply) {
		m.Reply = reply
	}
	var err error
	switch kind, rest := subjects.Split(raw.Subject); kind {
	case hub.Start:
		err = m.parseStart(rest, raw)
	case hub.Raise:
		m.Type = events.EventRaised
		err = m.parseNamed(kind, "event", rest, raw)
	case hub.Update:
		m.Type = events.UpdateRequested
		err = m.parseNamed(kind, "update", rest, raw)
	case hub.Fire, hub.Move, hub.Revoke:
		m.Instance = hub.DecodeID(rest)
		err = m.parseTimerOrder(kind, string(raw.Data))
	case hub.Retry:
		m.Type, m.Only = events.RetryOrdered, raw.Header.Get(RunHeader)
		err = cmp.Or(m.parseNamed(kind, "action", rest, raw), m.parsePick(raw))
	case hub.Result:
		_, result, err := ParseResult(raw.Data)
		if err != nil {
			return m, err
		}
		m.Type, m.Instance, m.Run, m.Data, m.Object = result.Type, result.Instance, result.Run, result.Data, result.Object
	default:
		if m.Type = orders[kind]; m.Type == "" {
			return m, errors.New("the subject is none that an instance takes")
		}
		if kind == hub.Purge {
			m.Run = raw.Header.Get(RunHeader)
		} else {
			m.Only = raw.Header.Get(RunHeader)
		}
		m.Instance, m.Data.Reason = hub.DecodeID(rest), events.Clip(strings.TrimSpace(string(raw.Data)), MaxReason)
	}
	if err != nil {
		return m, err
	}
	return m, events.CheckInstanceID(m.Instance)
}

func (m *Message) parseNamed(kind, what, tokens string, raw *stream.Msg) error {
	cut := strings.LastIndexByte(tokens, '.')
	if cut < 0 {
		return fmt.Errorf("the subject must end in %s.<instance>.<%s>", kind, what)
	}
	m.Instance, m.Data.Name = hub.DecodeID(tokens[:cut]), tokens[cut+1:]
	_, err := m.readPayload(raw)
	return cmp.Or(events.CheckName(what, m.Data.Name), err)
}

func (m *Message) readPayload(raw *stream.Msg) (body, error) {
	b, err := readBody(raw, m.Reply != "")
	m.Data.Input, m.Data.Key = b.payload, b.key
	switch object := b.headers[strings.ToLower(hub.ObjectHeader)]; {
	case object == "" || err != nil:
	case len(b.payload) > 0:
		err = errors.New("it has both a body and the header " + hub.ObjectHeader)
	default:
		if err = hub.CheckParcelName(object); err == nil {
			m.Object = object
		}
	}
	return b, err
}

// ClientRun is the run that a Go client's start with this reply token makes.
func ClientRun(reply string) string { return events.DeriveID("client", reply) }

// EncodeKey makes a caller's key, which can be any text, fit for KeyHeader.
func EncodeKey(key string) string { return url.PathEscape(key) }

// AnswerSubject is where an update with this stored key is answered.
func AnswerSubject(subjects hub.Subjects, instance, key string) string {
	return subjects.Of(hub.Answer, events.DeriveID(instance, key))
}

// StoredKey is the short form in which a history keeps the value of KeyHeader.
func StoredKey(header string) string {
	if header == "" {
		return ""
	}
	return events.DeriveID("key", hub.DecodeID(header))
}

// Ref names a message in the record of rejections: where it was first stored.
func (m *Message) Ref(inbox uint64) string {
	if m.Intake != 0 {
		return fmt.Sprint("intake-", m.Intake)
	}
	return fmt.Sprint("inbox-", inbox)
}

// isReply reports whether text is a reply token: a client's name and a number, with nothing that could
// steer a verdict out of the hub's own subjects.
func isReply(text string) bool {
	client, number, _ := strings.Cut(text, ".")
	return text != "" && events.CheckName("", client) == nil && events.CheckName("", number) == nil
}
