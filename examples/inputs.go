package examples

import (
	"cmp"
	"fmt"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// or is a duration from an input, or its default if it was left out.
func or(value durable.Duration, fallback time.Duration) time.Duration {
	return cmp.Or(time.Duration(value), fallback)
}

func given[T comparable](field string, value T) error {
	var missing T
	if value == missing {
		return fmt.Errorf("%q must be given", field)
	}
	return nil
}

func positive[T int | durable.Duration](field string, value T) error {
	if value <= 0 {
		return fmt.Errorf("%q must be given and above zero, not %v", field, value)
	}
	return nil
}

func notNegative[T int | durable.Duration](field string, value T) error {
	if value < 0 {
		return fmt.Errorf("%q must be zero or more, not %v", field, value)
	}
	return nil
}
