// Package stamps has helpers that orchestrations call.
package stamps

import (
	"os"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durablevet/testdata/clocks"
)

func Stamp() string { return format() }

func format() string { return Clock().Read().String() }

func Clock() *clocks.Wall { return new(clocks.Wall) }

func Shout(text string) string { return strings.ToUpper(text) }

func Keys[M ~map[K]V, K comparable, V any](m M) (keys []K) {
	for key := range m {
		keys = append(keys, key)
	}
	return keys
}

type Box[T any] struct{ Value T }

func (b Box[T]) Slowly() T {
	time.Sleep(time.Second)
	return b.Value
}

func Debugging() bool {
	return os.Getenv("DEBUG") != "" //durajet:ignore it only changes what is logged
}

// Step is reported in this package, and not again at its callers.
func Step(*durable.Context) time.Time { return time.Now() }
