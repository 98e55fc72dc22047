package schedule

import (
	"fmt"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// The orchestration that keeps a schedule. Package client wraps these; tests on durabletest use them as they are.
var (
	// Keeper is started with the zero Memory, under InstanceID, and with the event Orders that saves a Spec.
	Keeper   = durable.NewOrchestration[Memory, struct{}](events.Reserved + "schedule")
	Orders   = durable.NewEvent[Order](events.Reserved + "order")
	Describe = durable.NewQuery[struct{}, Description]("describe")

	ended  = durable.NewEvent[durable.Ended](events.Reserved + "ended")
	cancel = durable.NewEvent[struct{}](events.CancelEvent)
)

// InstanceID is the id of the instance that keeps a schedule.
func InstanceID(name string) string { return Keeper.Name() + "/" + name }

// CheckName says why a schedule cannot have a name.
func CheckName(name string) error {
	if events.IsReserved(name + "-") { // lists leave out the instances whose ids begin so
		return fmt.Errorf("schedule %q: names that begin like %s are the engine's own", name, events.Reserved)
	}
	return events.CheckName("schedule", name)
}

// TickID is the id of the instance that a tick starts.
func TickID(name string, tick time.Time) string {
	return name + "-" + tick.UTC().Format(time.RFC3339Nano)
}

// Order is one thing that a schedule is told. Set one field.
type Order struct {
	Save   *Spec `json:"save,omitzero"`
	Pause  bool  `json:"pause,omitzero"`
	Resume bool  `json:"resume,omitzero"`
	Delete bool  `json:"delete,omitzero"`
	// Run is ticks to start whether or not the schedule is paused. They are a trigger, or consecutive ticks
	// of the schedule. Those that have an instance start no second one.
	Run []time.Time `json:"run,omitempty"`
}

// Summary is a schedule at a glance. It is the custom status of its instance, so it needs no orchestrator.
type Summary struct {
	Name          string           `json:"name"`
	Orchestration string           `json:"orchestration"`
	Cron          string           `json:"cron,omitzero"`
	Zone          string           `json:"zone,omitzero"`
	Every         durable.Duration `json:"every,omitzero"`
	Paused        bool             `json:"paused"`
	Next          time.Time        `json:"next,omitzero"`
	Last          *Record          `json:"last,omitzero"`
	Started       int              `json:"started"`
	Skipped       int              `json:"skipped"`
	SkippedBy     map[Reason]int   `json:"skippedBy"`
}

// Description is all that a schedule knows.
type Description struct {
	Summary
	Spec Spec `json:"spec"`
	// Running is its instances that have not ended, unless it allows overlap. Queued is the ticks that wait for them.
	Running []string    `json:"running"`
	Queued  []time.Time `json:"queued"`
	Records []Record    `json:"records"` // of the latest ticks, oldest first
}

// Record is a tick that started an instance, or consecutive ticks that were skipped for one reason.
type Record struct {
	Tick     time.Time `json:"tick"`
	Instance string    `json:"instance,omitzero"`
	Skipped  Reason    `json:"skipped,omitzero"`
	Detail   string    `json:"detail,omitzero"`
	// Skipped are the Count ticks of Timing from Tick through Through.
	Through time.Time `json:"through,omitzero"`
	Count   int       `json:"count,omitzero"`
	Timing  Timing    `json:"timing,omitzero"`
}

// Reason says why a tick was skipped.
type Reason string

// The reasons.
const (
	Missed     Reason = "missed"
	Paused     Reason = "paused"
	Overlapped Reason = "overlap"
	Replaced   Reason = "replaced" // by a later tick, before its turn came
	Deleted    Reason = "deleted"  // its schedule was, before its turn came
	QueueFull  Reason = "queue full"
	Duplicate  Reason = "already started"
	Refused    Reason = "refused" // the start was; Detail says why
)

// Reasons lists every reason.
func Reasons() []Reason {
	return []Reason{Missed, Paused, Overlapped, Replaced, Deleted, QueueFull, Duplicate, Refused}
}
