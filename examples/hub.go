// Package examples is the sample hub "demo": a file for each pattern, written to be copied.
//
// The activities only pretend to call other services, so every sample runs as it is.
package examples

import "github.com/durajet/durajet/pkg/durable"

// Hub is the name of the hub that serves the samples.
const Hub = "demo"

// Bindings is every sample orchestration and activity. Each role takes what it can run.
func Bindings() []durable.Binding {
	return []durable.Binding{
		Hello.Bind(hello), Greet.Bind(greet),
		Flaky.Bind(flaky), Unreliable.Bind(unreliable),
		Sleep.Bind(sleep), WallClock.Bind(wallClock),
		Approval.Bind(approval), Notify.Bind(notify),
		Counter.Bind(counter),
	}
}
