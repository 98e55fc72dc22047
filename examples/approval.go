package examples

import (
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// Approval asks for a decision, and waits for the event Approved until a deadline.
var (
	Approval = durable.NewOrchestration[ApprovalInput, Decision]("approval")
	Approved = durable.NewEvent[bool]("approved")
)

// ApprovalInput says how long the approver has.
type ApprovalInput struct {
	Deadline durable.Duration `json:"deadline"`
}

// Validate implements durable.Validator.
func (in ApprovalInput) Validate() error { return positive("deadline", in.Deadline) }

// Decision is the approver's answer, or that none came in time.
type Decision struct {
	Approved bool `json:"approved"`
	Expired  bool `json:"expired"`
}

func approval(ctx *durable.Context, in ApprovalInput) (Decision, error) {
	if _, err := Notify.Call(ctx, Notice{To: "approver", Text: "Please decide on " + ctx.InstanceID()}); err != nil {
		return Decision{}, err
	}
	deadline := ctx.After(time.Duration(in.Deadline))
	defer deadline.Cancel()

	for {
		answer := Approved.Next(ctx)
		won, err := durable.First(ctx, answer, deadline)
		if won != answer {
			return Decision{Expired: true}, err
		}
		approved, err := answer.Await(ctx)
		if err == nil {
			return Decision{Approved: approved}, nil
		}
		ctx.Logger().Warn("still waiting for true or false", "error", err)
	}
}
