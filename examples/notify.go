package examples

import (
	"context"
	"log/slog"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
)

// Notify stands in for sending an email.
var Notify = durable.NewActivity[Notice, struct{}]("notify")

// Notice is a message for a person.
type Notice struct {
	To   string `json:"to"`
	Text string `json:"text"`
}

func notify(ctx context.Context, notice Notice) (struct{}, error) {
	slog.DebugContext(ctx, "notice", "to", notice.To, "text", notice.Text, "key", activity.Info(ctx).IdempotencyKey)
	return struct{}{}, nil
}
