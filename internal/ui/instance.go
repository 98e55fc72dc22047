package ui

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/internal/timeline"
	"github.com/durajet/durajet/pkg/events"
)

// What a page gets of a history is bounded, however long that is.
const (
	perWindow   = 100
	perCard     = 10  // timers, or gates
	spansPerRow = 101 // a call's latest 51 attempts, and the back-offs between them
)

// window is a stretch of a longer list.
type window[T any] struct {
	Items []T `json:"items"`
	From  int `json:"from"` // counts from 1
	Size  int `json:"size"` // of a full window
	Total int `json:"total"`
}

// windowOf cuts out the stretch that begins at from or, if that is zero, the last one.
func windowOf[T any](all []T, from int) window[T] {
	if from == 0 || from > len(all) {
		from = max(len(all)-perWindow, 0) + 1
	}
	return window[T]{append([]T{}, all[from-1:min(from-1+perWindow, len(all))]...), from, perWindow, len(all)}
}

type instanceView struct {
	Status   events.Status     `json:"status"` // without its parts
	Parts    map[string]int    `json:"parts"`  // their sizes
	Timeline window[rowView]   `json:"timeline"`
	Timers   window[timerView] `json:"timers"`
	Held     []gateView        `json:"held"`
}

type timerView struct {
	Name     string    `json:"name"`
	Position int       `json:"position"`
	Due      time.Time `json:"due"`
}

// pendingTimers has the earliest. Back-offs are shown with their calls.
func pendingTimers(rows []*timeline.Row) window[timerView] {
	pending := []timerView{}
	for _, row := range rows {
		if last := row.Last(); last.Kind == timeline.Timer && last.State == timeline.Open {
			pending = append(pending, timerView{row.Name, last.Position, last.Due})
		}
	}
	slices.SortStableFunc(pending, func(a, b timerView) int { return a.Due.Compare(b.Due) })
	return window[timerView]{pending[:min(len(pending), perCard)], 1, perCard, len(pending)}
}

type rowView struct {
	timeline.Row
	Position int `json:"position"`
	Omitted  int `json:"omitted,omitzero"` // how many earlier spans are left out
}

func (s *Server) instance(h *openHub, r *http.Request) (*instanceView, error) {
	from, fromErr := number(r, "from")
	at, atErr := number(r, "at")
	if err := errors.Join(fromErr, atErr); err != nil {
		return nil, err
	}
	current, err := s.runs.of(h, r)
	if err != nil {
		return nil, err
	}
	view := &instanceView{Status: *current.status, Parts: sizes(partsOfStatus(current.status))}
	view.Status.WaitingOn = slices.Clone(view.Status.WaitingOn)
	lookup.Explain(r.Context(), h.stores, &view.Status)
	view.Status.Input, view.Status.Output, view.Status.CustomStatus = nil, nil, nil
	view.Status.Error, view.Status.Block = withoutStack(view.Status.Error), blockWithoutStack(view.Status.Block)
	view.Timers, view.Held = pendingTimers(current.rows), h.holding(r.Context(), current.status)

	rows := matching(current.rows, timeline.State(r.FormValue("only")), r.FormValue("find"))
	if i := rowAt(rows, at); from == 0 && i >= 0 && i < len(rows)-perWindow {
		from = i/perWindow*perWindow + 1
	}
	shown := windowOf(rows, from)
	view.Timeline = window[rowView]{make([]rowView, len(shown.Items)), shown.From, shown.Size, shown.Total}
	for i, row := range shown.Items {
		brief := rowView{*row, row.Spans[0].Position, max(len(row.Spans)-spansPerRow, 0)}
		brief.Spans = brief.Spans[brief.Omitted:]
		view.Timeline.Items[i] = brief
	}
	return view, nil
}

// matching picks the rows that have a span in a state and a text in their name. Either may be empty.
func matching(rows []*timeline.Row, state timeline.State, text string) (matches []*timeline.Row) {
	text = strings.ToLower(text)
	for _, row := range rows {
		inState := state == "" || slices.ContainsFunc(row.Spans, func(span *timeline.Span) bool { return span.State == state })
		if inState && (text == "" || strings.Contains(strings.ToLower(row.Name+" "+row.Child), text)) {
			matches = append(matches, row)
		}
	}
	return matches
}

// rowAt is the index of the row with the span that began at a position, or -1.
func rowAt(rows []*timeline.Row, position int) int {
	return slices.IndexFunc(rows, func(row *timeline.Row) bool {
		return position > 0 && slices.ContainsFunc(row.Spans, func(span *timeline.Span) bool { return span.Position == position })
	})
}

type eventView struct {
	Position int            `json:"position"`
	Type     string         `json:"type"`
	Time     time.Time      `json:"time"`
	About    string         `json:"about,omitzero"` // the name in the command that it refers to
	Data     events.Data    `json:"data"`           // without its parts
	Parts    map[string]int `json:"parts"`
}

// events answers with a stretch of the history, or of the events of the row at a position.
func (s *Server) events(h *openHub, r *http.Request) (*window[eventView], error) {
	from, fromErr := number(r, "from")
	at, atErr := number(r, "row")
	if err := errors.Join(fromErr, atErr); err != nil {
		return nil, err
	}
	current, err := s.runs.of(h, r)
	if err != nil {
		return nil, err
	}
	all := current.history
	if at > 0 {
		all = current.eventsOfRow(at)
	}
	shown := windowOf(all, from)
	view := &window[eventView]{make([]eventView, len(shown.Items)), shown.From, shown.Size, shown.Total}
	for i, e := range shown.Items {
		view.Items[i] = current.view(e)
	}
	return view, nil
}

func (r *run) eventsOfRow(position int) (found []*events.Event) {
	i := rowAt(r.rows, position)
	if i < 0 {
		return nil
	}
	began := map[int]bool{}
	for _, span := range r.rows[i].Spans {
		began[span.Position] = true
	}
	for _, e := range r.history {
		if began[e.Position] || began[e.Ref] && e.Type != events.ExecutionRewound {
			found = append(found, e)
		}
	}
	return found
}

func (r *run) view(e *events.Event) eventView {
	data := e.Data
	data.Input, data.Output, data.CustomStatus, data.Carried, data.Lineage, data.Previous = nil, nil, nil, nil, nil, nil
	data.Failure, data.Block = withoutStack(data.Failure), blockWithoutStack(data.Block)
	view := eventView{Position: e.Position, Type: e.Type.Short(), Time: e.Time, Data: data, Parts: sizes(partsOf(e))}
	if e.Ref > 0 && e.Ref < e.Position && e.Type != events.ExecutionRewound {
		view.About = r.history[e.Ref-1].Name
	}
	return view
}
