package ui

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// patience bounds a request, with its wait for a turn to read.
const patience = 30 * time.Second

// endpoint computes the answer to a request.
type endpoint[T any] func(*http.Request) (T, error)

func answer[T any](compute endpoint[T]) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value, err := compute.within(patience, r)
		if err != nil {
			refuse(w, err)
			return
		}
		writeJSON(w, http.StatusOK, value)
	})
}

func (compute endpoint[T]) within(limit time.Duration, r *http.Request) (T, error) {
	ctx, cancel := context.WithTimeout(r.Context(), limit)
	defer cancel()
	return compute(r.WithContext(ctx))
}

func writeJSON[T any](w http.ResponseWriter, code int, value T) {
	w.Header().Set("Content-Type", "application/json")
	// Countdowns go by this clock, so that a laptop whose own is wrong shows them right.
	w.Header().Set("Durajet-Now", strconv.FormatInt(time.Now().UnixMilli(), 10))
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the browser has gone
}

// refusal is an error that knows its HTTP status.
type refusal struct {
	code    int
	Message string `json:"error"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(w http.ResponseWriter, err error) {
	code := codeOf(err)
	writeJSON(w, code, refusal{code, events.Clip(err.Error(), 4<<10)})
}

func codeOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.code
	}
	switch {
	case errors.Is(err, client.ErrNotFound), errors.Is(err, client.ErrNoHub), errors.Is(err, client.ErrNoSchedule):
		return http.StatusNotFound
	case errors.Is(err, client.ErrExists), errors.Is(err, client.ErrFinished), errors.Is(err, client.ErrRunning), errors.Is(err, client.ErrNoRetry):
		return http.StatusConflict
	case errors.Is(err, history.ErrUnreadable):
		return http.StatusInternalServerError
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, nats.ErrTimeout), errors.Is(err, nats.ErrNoResponders):
		return http.StatusServiceUnavailable
	default:
		return http.StatusBadRequest
	}
}

// number reads a parameter that counts from 1. It is zero if absent.
func number(r *http.Request, name string) (int, error) {
	text := r.FormValue(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%s: %q is not a whole number from 1 up", name, text)
	}
	return n, nil
}
