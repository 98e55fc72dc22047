package mail

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// PickHeader says which calls an order about retries is for: activity, error, call and failed, spelt as a URL's query.
const PickHeader = "Durajet-Pick"

// CheckTimer says why text cannot be the id, position or name of a timer.
func CheckTimer(text string) error {
	if text == "" || len(text) > 2*events.MaxName || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("timer %q is not the id, position or name of a timer", events.Clip(text, events.MaxName))
	}
	return nil
}

func (m *Message) parseTimerOrder(kind, text string) error {
	m.Type, m.Timer = events.TimerMoved, strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	switch kind {
	case hub.Revoke:
		m.Type = events.TimerRevoked
	case hub.Move:
		timer, at, _ := strings.Cut(m.Timer, " ")
		m.Timer = timer
		if err := m.parseTime(strings.TrimSpace(at)); err != nil {
			return fmt.Errorf("the body must be a timer, a space and a time: %w", err)
		}
		if m.Data.FireAt.Year() > 9999 || m.Data.FireAt.Year() < 1 {
			return errors.New("the time is outside the years 1 to 9999")
		}
	}
	return CheckTimer(m.Timer)
}

// CheckAction says why name is not something that can be done to a retry.
func CheckAction(name string) error {
	if !slices.Contains(events.RetryActions(), events.RetryAction(name)) {
		return fmt.Errorf("action %q is not among %v", events.Clip(name, events.MaxName), events.RetryActions())
	}
	return nil
}

// EncodePick spells a pick for PickHeader.
func EncodePick(pick events.RetryPick) string {
	return url.Values{
		"activity": {pick.Activity}, "error": {pick.Error}, "call": {strconv.Itoa(pick.Call)}, "failed": {strconv.FormatBool(pick.FailedOnly)},
	}.Encode()
}

// parsePick is strict, because a pick that was misread would reach more calls than it was meant to.
func (m *Message) parsePick(raw *stream.Msg) error {
	m.Pick = new(events.RetryPick)
	for name, values := range raw.Header {
		if !strings.EqualFold(name, PickHeader) {
			continue
		}
		fields, err := url.ParseQuery(strings.Join(values, "&"))
		m.Pick.Activity, m.Pick.Error = fields.Get("activity"), fields.Get("error")
		if fields.Has("call") && err == nil {
			m.Pick.Call, err = strconv.Atoi(fields.Get("call"))
		}
		if fields.Has("failed") && err == nil {
			m.Pick.FailedOnly, err = strconv.ParseBool(fields.Get("failed"))
		}
		for field, given := range fields {
			if !slices.Contains([]string{"activity", "error", "call", "failed"}, field) || len(given) > 1 {
				err = errors.New("its fields are activity, error, call and failed, once each")
			}
		}
		if err != nil {
			return fmt.Errorf("header %s: %w", PickHeader, err)
		}
	}
	return CheckAction(m.Data.Name)
}
