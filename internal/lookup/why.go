package lookup

import (
	"context"
	"slices"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/pkg/events"
)

// explain adds to statuses what no history can say: who is missing.
func explain(ctx context.Context, h *hub.Hub, statuses ...*events.Status) {
	live := slices.DeleteFunc(slices.Clone(statuses), func(s *events.Status) bool { return s.Phase.Final() })
	if len(live) == 0 || h.Served(ctx) {
		return
	}
	for _, status := range live {
		absent := events.Wait{Kind: events.WaitOrchestrator, Summary: "an orchestrator: hub " + h.Name + " has no orchestrator"}
		status.WaitingOn = append([]events.Wait{absent}, status.WaitingOn...)
	}
}
