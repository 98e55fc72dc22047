package mail

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// Headers of a start.
const (
	// ReuseHeader is "true", or a list of final statuses, in which an instance with the id may be replaced.
	ReuseHeader = "Durajet-Reuse"
	// StartAtHeader is an RFC 3339 time before which the code does not run.
	StartAtHeader = "Durajet-Start-At"
	// TagsHeader is the tags, spelt as a URL's query.
	TagsHeader    = "Durajet-Tags"
	VersionHeader = "Durajet-Version"
	// EventHeader names an event to deliver with the start. The body is then a Pair.
	EventHeader = "Durajet-Event"
	TraceHeader = "traceparent"
)

// FinalPhases lists the phases of an instance that has ended.
func FinalPhases() []events.Phase {
	return slices.DeleteFunc(events.Phases(), func(p events.Phase) bool { return !p.Final() })
}

func (m *Message) parseStart(tokens string, raw *stream.Msg) error {
	name, id, named := strings.Cut(tokens, ".")
	m.Type, m.Data.Name = events.ExecutionStarted, name
	if m.Run = ClientRun(m.Reply); m.Reply == "" {
		m.Run = events.DeriveID("intake", strconv.FormatUint(raw.Sequence, 10), strconv.FormatInt(raw.Time.UnixNano(), 10))
	}
	body, err := m.readPayload(raw)
	if m.Instance = hub.DecodeID(id); !named {
		m.Instance = cmp.Or(body.subject, body.key, m.Run)
		m.Generated = m.Instance == m.Run
	}
	if traceparent.MatchString(body.trace) { // as the standard says, a malformed one is ignored
		m.Data.Trace = body.trace
	}
	for name, parse := range map[string]func(string) error{
		ReuseHeader: m.parseReuse, StartAtHeader: m.parseTime, TagsHeader: m.parseTags, VersionHeader: m.parseVersion,
		EventHeader: func(name string) error { m.Event = name; return nil },
	} {
		if text := strings.TrimSpace(body.headers[strings.ToLower(name)]); text != "" {
			if bad := parse(text); bad != nil {
				err = errors.Join(err, fmt.Errorf("header %s: %w", name, bad))
			}
		}
	}
	return cmp.Or(m.CheckStart(), err)
}

var traceparent = regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)

func (m *Message) parseReuse(text string) error {
	if reuse, err := strconv.ParseBool(strings.ToLower(text)); err == nil {
		if reuse {
			m.Reuse = FinalPhases()
		}
		return nil
	}
	final := FinalPhases()
	for word := range strings.SplitSeq(text, ",") {
		at := slices.IndexFunc(final, func(p events.Phase) bool { return strings.EqualFold(string(p), strings.TrimSpace(word)) })
		if at < 0 {
			return fmt.Errorf("%q is not true, false or among %v", events.Clip(word, events.MaxName), final)
		}
		m.Reuse = append(m.Reuse, final[at])
	}
	return nil
}

func (m *Message) parseTime(text string) error {
	at, err := time.Parse(time.RFC3339Nano, strings.Replace(strings.ToUpper(text), " ", "T", 1))
	if err != nil {
		return fmt.Errorf("%q is not an RFC 3339 time with a zone, such as 2030-01-07T09:00:00Z", events.Clip(text, events.MaxName))
	}
	m.Data.FireAt = at.UTC()
	return nil
}

func (m *Message) parseTags(text string) error {
	values, err := url.ParseQuery(text)
	m.Data.Tags = map[string]string{}
	for name, given := range values {
		if m.Data.Tags[name] = given[0]; len(given) > 1 {
			err = errors.New("a tag is given twice")
		}
	}
	return err
}

func (m *Message) parseVersion(text string) (err error) {
	if m.Data.Version, err = strconv.Atoi(text); err != nil || m.Data.Version < 1 {
		return fmt.Errorf("%q is not a whole number from 1 up", events.Clip(text, events.MaxName))
	}
	return nil
}

// CheckStart says why a start's options cannot be used.
func (m *Message) CheckStart() error {
	switch year := m.Data.FireAt.UTC().Year(); {
	case m.Data.Version < 0:
		return fmt.Errorf("version %d: versions count from 1", m.Data.Version)
	case year < 1 || year > 9999:
		return fmt.Errorf("the start time is in the year %d", year)
	case slices.ContainsFunc(m.Reuse, func(p events.Phase) bool { return !p.Final() }):
		return fmt.Errorf("only an instance that has ended can be replaced: one that is among %v", FinalPhases())
	case m.Event != "" && events.CheckName("event", m.Event) != nil:
		return events.CheckName("event", m.Event)
	}
	return cmp.Or(events.CheckName("orchestration", m.Data.Name), events.CheckTags(m.Data.Tags))
}

// StartHeader spells a start's options for the intake.
func (m *Message) StartHeader() nats.Header {
	header, tags, reuse := nats.Header{}, url.Values{}, []string{}
	set := func(name, value string, given bool) {
		if given {
			header.Set(name, value)
		}
	}
	for name, value := range m.Data.Tags {
		tags.Set(name, value)
	}
	for _, phase := range m.Reuse {
		reuse = append(reuse, string(phase))
	}
	set(ReuseHeader, strings.Join(reuse, ","), len(reuse) > 0)
	set(StartAtHeader, m.Data.FireAt.UTC().Format(time.RFC3339Nano), !m.Data.FireAt.IsZero())
	set(TagsHeader, tags.Encode(), len(tags) > 0)
	set(VersionHeader, strconv.Itoa(m.Data.Version), m.Data.Version > 0)
	set(EventHeader, m.Event, m.Event != "")
	set(TraceHeader, m.Data.Trace, m.Data.Trace != "")
	return header
}
