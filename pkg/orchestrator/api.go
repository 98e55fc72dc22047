package orchestrator

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go/micro"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// apiConcurrency bounds the requests that one replica answers at once.
const apiConcurrency = 16

// serveAPI starts the hub's micro service, for callers that have no Go client.
func (e *engine) serveAPI(ctx context.Context) (micro.Service, error) {
	prefix, busy := e.hub.Of(hub.API, "status", ""), make(chan struct{}, apiConcurrency)
	handler := func(request micro.Request) {
		busy <- struct{}{}
		go func() {
			defer func() { <-busy }()
			e.answerStatus(ctx, request, hub.DecodeID(strings.TrimPrefix(request.Subject(), prefix)))
		}()
	}
	return micro.AddService(e.hub.Conn, micro.Config{
		Name: "durajet-" + e.Hub, Version: hub.Format + ".0.0", Description: "Durajet hub " + e.Hub,
		Endpoint: &micro.EndpointConfig{Subject: prefix + ">", Handler: micro.HandlerFunc(handler)},
	})
}

func (e *engine) answerStatus(ctx context.Context, request micro.Request, id string) {
	ctx, cancel := context.WithTimeout(ctx, stream.Timeout)
	defer cancel()
	var body []byte
	status, err := lookup.Status(ctx, e.hub, id)
	if err == nil {
		body, err = encodeStatus(status)
	}
	if err == nil {
		_ = request.Respond(body) // the caller times out, and asks again
		return
	}
	code, text := "503", "the status cannot be read"
	switch {
	case errors.Is(err, lookup.ErrNotFound):
		code, text = "404", "no such instance"
	case errors.Is(err, lookup.ErrRejected):
		code, text = "422", "the start was rejected"
	case events.CheckInstanceID(id) != nil:
		code, text = "400", "bad instance id"
	}
	// The cause goes in the body: it can quote users' text, which has no place in a header.
	body, _ = codec.Marshal(&map[string]string{"error": err.Error()})
	_ = request.Error(code, text, body)
}

// encodeStatus makes a status fit a NATS message.
func encodeStatus(status *events.Status) ([]byte, error) {
	if len(status.Input)+len(status.Output) > events.MaxInline {
		status = new(*status)
		if status.Input, status.Abridged = nil, true; len(status.Output) > events.MaxInline {
			status.Output = nil
		}
	}
	return codec.Marshal(status)
}
