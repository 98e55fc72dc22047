package ui

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

const (
	maxInspections = 4
	// inspectPatience lets the page show the rest while one gate's orchestrator is away.
	inspectPatience = 5 * time.Second
)

type gateView struct {
	client.Gate
	// Counted says that the gate has answered. Otherwise its rules and counts are not known.
	Counted bool `json:"counted"`
}

// circuits lists how every breaker stands, the worst first. It reads histories, and asks no orchestrator.
func (h *openHub) circuits(ctx context.Context) ([]gateView, error) {
	return h.gates.get(func() (gates []gateView, _ error) {
		ids, err := h.liveIDs(ctx, events.GateName)
		if err != nil {
			return nil, err
		}
		statuses, err := lookup.Statuses(ctx, h.stores, ids)
		for _, status := range statuses {
			var g gateView
			g.Activity, g.Key = gate.Split(status.ID)
			g.Circuit = customStatus[gate.Circuit](h, status)
			gates = append(gates, g)
		}
		worst := []gate.State{gate.Ramping, gate.Probing, gate.Open}
		slices.SortFunc(gates, func(a, b gateView) int {
			return cmp.Or(slices.Index(worst, b.State)-slices.Index(worst, a.State), cmp.Compare(a.Activity, b.Activity), cmp.Compare(a.Key, b.Key))
		})
		return gates, err
	})
}

// tripped answers with the breakers that hold tasks back.
func (h *openHub) tripped(r *http.Request) (window[gateView], error) {
	gates, err := h.circuits(r.Context())
	return windowOf(keeping(gates, func(g gateView) bool { return g.State == gate.Open || g.State == gate.Probing }), 1), err
}

// breakers asks only the gates that it shows for their counts.
func (h *openHub) breakers(r *http.Request) (none window[gateView], _ error) {
	gates, err := h.circuits(r.Context())
	if err != nil {
		return none, err
	}
	shown, err := searched(r, gates, func(g gateView) string { return g.Activity + " " + g.Key })
	if err != nil || len(shown.Items) == 0 || !h.stores.Served(r.Context()) {
		return shown, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), inspectPatience)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(maxInspections)
	for i, g := range shown.Items {
		group.Go(func() error {
			if status, err := client.Query(ctx, h.Client, events.GateID(g.Activity, g.Key), gate.Inspect, struct{}{}); err == nil {
				shown.Items[i] = gateView{status, true}
			}
			return nil
		})
	}
	return shown, group.Wait()
}

// holding lists the gates at which an instance's tasks wait.
func (h *openHub) holding(ctx context.Context, status *events.Status) (gates []gateView) {
	seen := map[string]bool{}
	for _, wait := range status.WaitingOn {
		if wait.Kind != events.WaitGate || seen[wait.Child] {
			continue
		}
		seen[wait.Child] = true
		var g gateView
		g.Activity, g.Key = gate.Split(wait.Child)
		if keeper, err := h.Status(ctx, wait.Child); err == nil { // without it, the page still says that the task is held
			g.Circuit = customStatus[gate.Circuit](h, keeper)
		}
		if gates = append(gates, g); len(gates) == perCard {
			break
		}
	}
	return gates
}

type breakerOrder struct {
	Activity string `json:"activity"`
	Key      string `json:"key"`
	Reason   string `json:"reason"`
}

func (o breakerOrder) carryOut(ctx context.Context, h *openHub, action string) (_ outcome, err error) {
	defer h.gates.forget()
	var receipt client.Receipt
	switch action {
	case "open":
		receipt, err = h.OpenBreaker(ctx, o.Activity, o.Key, o.Reason)
	case "close":
		receipt, err = h.CloseBreaker(ctx, o.Activity, o.Key)
	default:
		err = noAction(action)
	}
	return outcome{Decided: receipt.Decided}, err
}
