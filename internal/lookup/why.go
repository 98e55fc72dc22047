package lookup

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/presence"
	"github.com/durajet/durajet/pkg/events"
)

// Explain adds to statuses what no history can say: who is missing.
func Explain(ctx context.Context, h *hub.Hub, statuses ...*events.Status) {
	live := slices.DeleteFunc(slices.Clone(statuses), func(s *events.Status) bool { return s.Phase.Final() })
	if len(live) == 0 {
		return
	}
	var pings sync.WaitGroup
	services := map[string]*presence.Service{}
	for _, status := range live {
		for _, wait := range status.WaitingOn {
			if needsWorker(&wait) && services[wait.Name] == nil {
				service := new(presence.Service)
				services[wait.Name] = service
				pings.Go(func() { *service = presence.ServiceOf(ctx, h, wait.Name) })
			}
		}
	}
	orchestrated := h.Served(ctx)
	pings.Wait()
	for _, status := range live {
		noteMissingWorkers(status, services)
		if !orchestrated {
			noteMissingOrchestrator(status, h.Name)
		}
	}
}

func needsWorker(wait *events.Wait) bool { return wait.Kind == events.WaitActivity && !wait.Local }

func noteMissingWorkers(status *events.Status, services map[string]*presence.Service) {
	var names []string
	doubt := ""
	for i := range status.WaitingOn {
		wait := &status.WaitingOn[i]
		if !needsWorker(wait) || *services[wait.Name] == presence.Served {
			continue
		}
		wait.Unserved, wait.Summary = true, wait.Summary+", which no worker serves"
		if !slices.Contains(names, wait.Name) {
			names = append(names, wait.Name)
		}
		if *services[wait.Name] == presence.Silent {
			doubt = ", unless one that answers no pings is still busy"
		}
	}
	if len(names) == 0 || status.Phase != events.Running {
		return
	}
	what := "the activity "
	if len(names) > 1 {
		what = "the activities "
	}
	status.Why = "Waiting for " + what + strings.Join(names, ", ") + ", which no worker serves" + doubt + "."
}

func noteMissingOrchestrator(status *events.Status, hubName string) {
	absent := events.Wait{Kind: events.WaitOrchestrator, Summary: "an orchestrator: hub " + hubName + " has no orchestrator"}
	status.WaitingOn = append([]events.Wait{absent}, status.WaitingOn...)
	status.Why = "Hub " + hubName + " has no orchestrator, so the instance cannot go on; it is " + strings.ToLower(status.Why[:1]) + status.Why[1:]
}
