// Package clocks is two packages away from the orchestrations, and knows nothing of them.
package clocks

import "time"

type Wall struct{}

func (*Wall) Read() time.Time { return time.Now() }

var Now = time.Now
