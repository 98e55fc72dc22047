package events

import (
	"fmt"
	"strings"
	"time"
)

// Duration is a time.Duration that JSON spells as text, such as "1m30s".
type Duration time.Duration

// String is that of time.Duration.
func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.TrimSpace(string(text)))
	if err != nil {
		return fmt.Errorf(`%q is not a duration such as "500ms", "90s" or "168h"`, text)
	}
	*d = Duration(parsed)
	return nil
}
