package examples

import (
	"context"
	"encoding/json"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/pkg/events"
)

// WatchFailures calls alert for each instance of the hub that fails or is blocked, until the result is stopped.
// What happens while it is stopped is delivered when it next runs.
func WatchFailures(ctx context.Context, js jetstream.JetStream, hub string, alert func(key string, notice events.Notice) error) (jetstream.ConsumeContext, error) {
	consumer, err := js.CreateOrUpdateConsumer(ctx, "DURAJET_"+hub+"_NOTICES", jetstream.ConsumerConfig{
		Durable:        "alerts",
		FilterSubjects: []string{"durajet." + hub + ".notice.failed.*", "durajet." + hub + ".notice.blocked.*"},
	})
	if err != nil {
		return nil, err
	}
	return consumer.Consume(func(msg jetstream.Msg) {
		var e event.Event
		var notice events.Notice
		if json.Unmarshal(msg.Data(), &e) != nil || e.DataAs(&notice) != nil {
			_ = msg.Term()
		} else if alert(e.ID(), notice) == nil {
			_ = msg.Ack() // without this, the notice comes again
		}
	})
}
