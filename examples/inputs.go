package examples

import (
	"fmt"

	"github.com/durajet/durajet/pkg/durable"
)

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
