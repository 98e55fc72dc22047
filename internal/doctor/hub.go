package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// Hub checks a hub's streams, its processes and its instances.
func Hub(ctx context.Context, nc *nats.Conn, c *client.Client) []Finding {
	h, err := hub.Open(ctx, nc, c.Hub(), hub.Options{MustExist: true})
	var overview *client.Overview
	if err == nil {
		overview, err = c.Overview(ctx)
	}
	if err != nil {
		return []Finding{found("hub", Problem, "%v", err)}
	}
	return []Finding{
		found("hub", OK, "%s, format %s, instances: %d", h.Name, hub.Format, overview.Total),
		checkReplicas(ctx, h), checkOrchestrators(ctx, h, overview), checkActivities(overview), checkBlocked(overview), checkRejected(ctx, h, c),
	}
}

func checkReplicas(ctx context.Context, h *hub.Hub) Finding {
	const check = "replicas"
	fewest := 0
	for _, s := range []*stream.Stream{h.History, h.Intake, h.Inbox, h.Tasks, h.Rejected, h.State.Stream, h.Parcels.Stream, h.Bodies.Stream} {
		info, err := s.Info(ctx)
		if err != nil {
			return found(check, Problem, "stream %s: %v", s.Name, err)
		}
		if fewest == 0 || info.Config.Replicas < fewest {
			fewest = info.Config.Replicas
		}
		for i := 0; info.Cluster != nil && i < len(info.Cluster.Replicas); i++ {
			if peer := info.Cluster.Replicas[i]; peer.Offline {
				return found(check, Problem, "server %s, which keeps a copy of stream %s, is offline", peer.Name, s.Name)
			}
		}
	}
	switch clustered := h.Conn.ConnectedClusterName() != ""; {
	case clustered && fewest < 3:
		return found(check, Warning, "%d, so losing one server of the cluster can stop the hub; raise it with nats stream edit --replicas 3", fewest)
	case clustered:
		return found(check, OK, "%d", fewest)
	default:
		return found(check, OK, "%d, on a single server", fewest)
	}
}

func checkOrchestrators(ctx context.Context, h *hub.Hub, overview *client.Overview) Finding {
	const check = "orchestrators"
	switch table, _ := h.ReadTable(ctx); { // without it, only the builds go unmentioned
	case len(overview.Orchestrators) == 0:
		return found(check, Problem, "none is up, so no instance moves; start one")
	case table != nil && len(table.Builds) > 1:
		return found(check, Warning, "%d, of %d builds, which should last only as long as a deploy", len(overview.Orchestrators), len(table.Builds))
	default:
		return found(check, OK, "%d", len(overview.Orchestrators))
	}
}

func checkActivities(overview *client.Overview) Finding {
	const check = "activities"
	var unserved []string
	for _, a := range overview.Activities {
		if !a.Served && a.Queued+a.Running > 0 {
			unserved = append(unserved, fmt.Sprintf("%s (%d queued)", a.Name, a.Queued+a.Running))
		}
	}
	if len(unserved) > 0 {
		return found(check, Problem, "no worker serves %s; start one that does", strings.Join(unserved, ", "))
	}
	return found(check, OK, "no task lacks a worker; workers: %d", len(overview.Workers))
}

func checkBlocked(overview *client.Overview) Finding {
	const check = "blocked"
	count, example := overview.Counts[events.Blocked], ""
	if count == 0 {
		return found(check, OK, "no instance is blocked")
	}
	for _, group := range overview.Failures {
		if group.Phase == events.Blocked && example == "" {
			example = fmt.Sprintf(", such as %q: %s", group.Latest, group.Error)
		}
	}
	return found(check, Problem, "%d%s; see durajet list --status blocked", count, example)
}

func checkRejected(ctx context.Context, h *hub.Hub, c *client.Client) Finding {
	const check = "rejected"
	info, err := h.Rejected.Info(ctx)
	var latest []*client.Rejection
	if err == nil {
		latest, err = c.Rejected(ctx, 1)
	}
	switch {
	case err != nil:
		return found(check, Unknown, "%v", err)
	case info.State.Msgs == 0:
		return found(check, OK, "no message was rejected")
	case len(latest) == 0:
		return found(check, Warning, "%d; see durajet rejected", info.State.Msgs)
	default:
		return found(check, Warning, "%d, the latest because: %s; see durajet rejected", info.State.Msgs, events.Clip(latest[0].Reason, 200))
	}
}
