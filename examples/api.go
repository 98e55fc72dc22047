package examples

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
)

// CallAPI stands in for an HTTP request.
var CallAPI = durable.NewActivity[Script, Attempts]("call-api")

// Failures of CallAPI that no retry can fix.
var (
	ErrInvalid      = durable.NewError("demo.invalid", "the request is invalid")
	ErrUnauthorized = durable.NewError("demo.unauthorized", "the credentials were refused")
)

// Script is the status code that each attempt gets. The last one repeats.
type Script struct {
	Responses []int `json:"responses"`
}

// Validate implements durable.Validator.
func (s Script) Validate() error {
	if len(s.Responses) == 0 {
		return errors.New(`"responses" must list status codes, such as [503, 200]`)
	}
	for _, code := range s.Responses {
		if http.StatusText(code) == "" {
			return fmt.Errorf(`"responses" has %d, which is no HTTP status code`, code)
		}
	}
	return nil
}

// StatusError is a response that is no success. Its exported fields reach the orchestration.
type StatusError struct{ Code int }

func (e *StatusError) Error() string { return fmt.Sprintf("%d %s", e.Code, http.StatusText(e.Code)) }

// Unwrap returns what the status means, if it has a sentinel.
func (e *StatusError) Unwrap() error { return meanings[e.Code] }

var meanings = map[int]error{
	http.StatusBadRequest:         ErrInvalid,
	http.StatusUnauthorized:       ErrUnauthorized,
	http.StatusServiceUnavailable: ErrUnavailable,
	http.StatusGatewayTimeout:     context.DeadlineExceeded,
}

func callAPI(ctx context.Context, script Script) (Attempts, error) {
	attempt := activity.Info(ctx).Number
	if code := script.Responses[min(attempt, len(script.Responses))-1]; code >= http.StatusBadRequest {
		return Attempts{}, &StatusError{code}
	}
	return Attempts{attempt}, nil
}
