package ui

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

const (
	clipBytes    = 32 << 10
	maxDownloads = 2
	// downloadPatience keeps a browser that has stopped reading from holding a payload in memory.
	downloadPatience = 5 * time.Minute
)

// parts are what an event or a status sends only when asked: its payloads and its stack, by name.
type parts map[string][]byte

func partsOf(e *events.Event) parts {
	p := parts{"input": e.Input, "output": e.Output, "customStatus": e.CustomStatus}
	switch {
	case e.Failure != nil:
		p["stack"] = []byte(e.Failure.Stack)
	case e.Block != nil:
		p["stack"] = []byte(e.Block.Stack)
	}
	maps.DeleteFunc(p, func(_ string, part []byte) bool { return len(part) == 0 })
	return p
}

func partsOfStatus(s *events.Status) parts {
	return partsOf(&events.Event{Data: events.Data{Input: s.Input, Output: s.Output, CustomStatus: s.CustomStatus, Failure: s.Error}})
}

func sizes(p parts) map[string]int {
	sized := make(map[string]int, len(p))
	for name, part := range p {
		sized[name] = len(part)
	}
	return sized
}

func withoutStack(f *events.Failure) *events.Failure {
	if f == nil {
		return nil
	}
	return &events.Failure{Message: f.Message, Permanent: f.Permanent, Wait: f.Wait}
}

func blockWithoutStack(b *events.Block) *events.Block {
	if b == nil {
		return nil
	}
	brief := *b
	brief.Stack = ""
	return &brief
}

// part finds a part of the event at a position or, with none, of the status.
func (s *Server) part(h *openHub, r *http.Request) ([]byte, error) {
	position, err := number(r, "position")
	if err != nil {
		return nil, err
	}
	current, err := s.runs.of(h, r)
	if err != nil {
		return nil, err
	}
	var found parts
	if position == 0 {
		found = partsOfStatus(current.status)
	} else if position <= len(current.history) {
		found = partsOf(current.history[position-1])
	}
	if part := found[r.FormValue("part")]; part != nil {
		return part, nil
	}
	return nil, &refusal{http.StatusNotFound, fmt.Sprintf("there is no %q there", r.FormValue("part"))}
}

type partView struct {
	Text    string `json:"text"` // as stored, since a browser would round large numbers
	Clipped bool   `json:"clipped"`
}

func (s *Server) clippedPart(h *openHub, r *http.Request) (partView, error) {
	part, err := s.part(h, r)
	return partView{string(bytes.ToValidUTF8(part[:min(len(part), clipBytes)], []byte("\uFFFD"))), len(part) > clipBytes}, err
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	if !s.downloads.TryAcquire(1) {
		refuse(w, &refusal{http.StatusServiceUnavailable, "other downloads are under way; try again when they have ended"})
		return
	}
	defer s.downloads.Release(1)
	part, err := paced(s, inHub(s, s.part)).within(patience, r)
	if err == nil {
		err = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(downloadPatience))
	}
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment")
	w.Header().Set("Content-Length", strconv.Itoa(len(part)))
	_, _ = w.Write(part) // it fails only if the browser has gone
}
