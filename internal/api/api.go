// Package api is a hub's micro service, for callers that have no Go client. It has no codec, so it hands
// out payloads as they are stored.
package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"golang.org/x/sync/semaphore"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/traceparent"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

const (
	// concurrency bounds the requests to one endpoint that a replica works on at once.
	concurrency = 64
	// heldBytes bounds those and the ones that wait; each counts perRequest extra.
	heldBytes  = 16 << 20
	perRequest = 8 << 10
	patience   = time.Minute
)

// endpoint answers a request. target is what follows the endpoint's name in the subject.
type endpoint func(ctx context.Context, target string, body []byte) ([]byte, error)

// Serve answers requests until stop is called.
func Serve(ctx context.Context, nc *nats.Conn, hubName string) (stop func(), _ error) {
	c, err := client.Open(ctx, nc, hubName)
	if err != nil {
		return nil, err
	}
	service, err := micro.AddService(nc, micro.Config{Name: "durajet-" + hubName, Version: hub.Format + ".0.0", Description: "Durajet hub " + hubName})
	if err != nil {
		c.Close()
		return nil, err
	}
	stop = func() {
		_ = service.Stop() // fails only on a closed connection
		c.Close()
	}
	for pattern, answer := range endpoints(c) {
		subject := hub.SubjectsOf(hubName).Of(hub.API, pattern)
		name := strings.NewReplacer(".>", "", ".*", "").Replace(pattern)
		if err := service.AddEndpoint(name, handler(ctx, strings.TrimRight(subject, "*>"), answer), micro.WithEndpointSubject(subject)); err != nil {
			stop()
			return nil, err
		}
	}
	return stop, nil
}

func handler(ctx context.Context, prefix string, answer endpoint) micro.HandlerFunc {
	busy, held := make(chan struct{}, concurrency), semaphore.NewWeighted(heldBytes)
	return func(request micro.Request) {
		weight := int64(min(len(request.Data())+perRequest, heldBytes))
		if !held.TryAcquire(weight) {
			fail(request, errBusy)
			return
		}
		go func() {
			defer held.Release(weight)
			ctx, cancel := context.WithTimeout(inTraceOf(ctx, request), patience)
			defer cancel()
			busy <- struct{}{}
			defer func() { <-busy }()
			body, err := answer(ctx, hub.DecodeID(strings.TrimPrefix(request.Subject(), prefix)), request.Data())
			if err == nil {
				err = request.Respond(body)
			}
			if err != nil {
				fail(request, err)
			}
		}()
	}
}

// inTraceOf takes the request's traceparent, however its name is spelt.
func inTraceOf(ctx context.Context, request micro.Request) context.Context {
	for name := range request.Headers() {
		if strings.EqualFold(name, traceparent.Header) {
			return traceparent.Into(ctx, request.Headers().Get(name))
		}
	}
	return ctx
}

// errBadRequest is the error of a request that was not passed on.
var errBadRequest = errors.New("bad request")

var errBusy = errors.New("too many requests are waiting; nothing was done, so ask again later")

var codes = []struct {
	err        error
	code, text string
}{
	{errBadRequest, "400", "bad request"},
	{client.ErrNotFound, "404", "no such instance"},
	{client.ErrExists, "409", "the id exists"},
	{client.ErrFinished, "409", "the instance has finished"},
	{client.ErrRunning, "409", "the instance has not ended"},
	{client.ErrRejected, "422", "rejected"},
	{errBusy, "429", "too many requests"},
	{client.ErrUndecided, "504", "stored, not yet decided"},
}

func fail(request micro.Request, err error) {
	code, text := "503", "unavailable"
	if _, failed := errors.AsType[*events.Failure](err); failed {
		code, text = "500", "the instance's code failed"
	} else if strings.Contains(err.Error(), nats.ErrMaxPayload.Error()) { // micro keeps only the text
		code, text = "413", "the answer does not fit a message"
	}
	for _, known := range codes {
		if errors.Is(err, known.err) {
			code, text = known.code, known.text
			break
		}
	}
	// The cause goes in the body: it can quote users' text, which has no place in a header.
	body, _ := codec.Marshal(&map[string]string{"error": err.Error()})
	_ = request.Error(code, text, body) // the caller times out, and asks again
}

// checked is a request that can say what is wrong with it.
type checked interface{ check(target string) error }

var strictly = json.JoinOptions(json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true))

// typed reads a request strictly, since a misspelt field of a purge would pass for one that was left out.
func typed[In checked, Out any](answer func(ctx context.Context, target string, in In) (Out, error)) endpoint {
	return func(ctx context.Context, target string, body []byte) (_ []byte, err error) {
		var in In
		if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); len(body) > 0 {
			err = json.Unmarshal(body, &in, strictly)
		}
		if err == nil {
			err = in.check(target)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errBadRequest, err)
		}
		out, err := answer(ctx, target, in)
		if err != nil {
			return nil, err
		}
		return codec.Marshal(&out)
	}
}
