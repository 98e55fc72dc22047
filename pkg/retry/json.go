package retry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

type policyJSON struct {
	FirstInterval  events.Duration `json:"firstInterval"`
	MaxAttempts    int             `json:"maxAttempts"`
	Backoff        float64         `json:"backoff,omitzero"`
	MaxInterval    events.Duration `json:"maxInterval,omitzero"`
	Timeout        events.Duration `json:"timeout,omitzero"`
	AttemptTimeout events.Duration `json:"attemptTimeout,omitzero"`
	Jitter         float64         `json:"jitter,omitzero"`
	Park           bool            `json:"park,omitzero"`
}

// MarshalJSON writes durations as text, such as "1s". Handle is code, and is left out.
func (p Policy) MarshalJSON() ([]byte, error) {
	return json.Marshal(policyJSON{
		events.Duration(p.FirstInterval), p.MaxAttempts, p.Backoff, events.Duration(p.MaxInterval),
		events.Duration(p.Timeout), events.Duration(p.AttemptTimeout), p.Jitter, p.Park,
	})
}

// UnmarshalJSON reads what MarshalJSON writes. It refuses unknown fields: a misspelt bound would be no bound.
func (p *Policy) UnmarshalJSON(data []byte) error {
	var j policyJSON
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&j); err != nil {
		return fmt.Errorf("retry policy: %w", err)
	}
	*p = Policy{
		time.Duration(j.FirstInterval), j.MaxAttempts, j.Backoff, time.Duration(j.MaxInterval),
		time.Duration(j.Timeout), time.Duration(j.AttemptTimeout), j.Jitter, j.Park, p.Handle,
	}
	return nil
}
