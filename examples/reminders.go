package examples

import (
	"errors"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// Reminders sends a notice and then its follow-ups, and returns how many it sent in all.
var Reminders = durable.NewOrchestration[RemindersInput, int]("reminders")

// RemindersInput is a first notice and what follows it.
type RemindersInput struct {
	To        string     `json:"to"`
	Text      string     `json:"text"`
	FollowUps []FollowUp `json:"followUps,omitzero"`
}

// FollowUp is sent some time after the notice before it.
type FollowUp struct {
	After durable.Duration `json:"after"`
	Text  string           `json:"text"`
}

// Validate implements durable.Validator.
func (in RemindersInput) Validate() error {
	err := errors.Join(given("to", in.To), given("text", in.Text))
	for _, followUp := range in.FollowUps {
		err = errors.Join(err, positive("followUps.after", followUp.After), given("followUps.text", followUp.Text))
	}
	return err
}

func reminders(ctx *durable.Context, in RemindersInput) (int, error) {
	if _, err := Notify.Call(ctx, Notice{To: in.To, Text: in.Text}); err != nil {
		return 0, err
	}
	for _, followUp := range in.FollowUps {
		if err := ctx.Sleep(time.Duration(followUp.After)); err != nil {
			return 0, err
		}
		if _, err := Notify.Call(ctx, Notice{To: in.To, Text: followUp.Text}); err != nil {
			return 0, err
		}
	}
	return 1 + len(in.FollowUps), nil
}
