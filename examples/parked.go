package examples

import (
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// RetryParked does not fail when its three attempts do. It waits for an operator to resume the call, give
// it up or supply its result.
var RetryParked = durable.NewOrchestration[Outage, Attempts]("retry-parked")

var parked = retry.Policy{FirstInterval: 100 * time.Millisecond, MaxAttempts: 3, Park: true}
