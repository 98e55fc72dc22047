package ui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/schedule"
)

const comingTicks = 5

func scheduleName(id string) string { return strings.TrimPrefix(id, schedule.InstanceID("")) }

func (h *openHub) summaryOf(status *events.Status) (_ schedule.Summary, deleted bool) {
	summary := customStatus[schedule.Summary](h, status)
	deleted = status.Phase.Final() || summary.Name != "" && summary.Orchestration == ""
	summary.Name = scheduleName(status.ID)
	return summary, deleted
}

// schedules reads the histories of only those that it shows.
func (h *openHub) schedules(r *http.Request) (*window[schedule.Summary], error) {
	ids, err := h.scheduleIDs.get(func() ([]string, error) { return h.liveIDs(r.Context(), schedule.Keeper.Name()) })
	if err != nil {
		return nil, err
	}
	shown, err := searched(r, ids, scheduleName)
	if err != nil {
		return nil, err
	}
	statuses, err := lookup.Statuses(r.Context(), h.stores, shown.Items)
	view := &window[schedule.Summary]{[]schedule.Summary{}, shown.From, shown.Size, shown.Total}
	for _, status := range statuses {
		if summary, deleted := h.summaryOf(status); !deleted {
			view.Items = append(view.Items, summary)
		}
	}
	return view, err
}

// findSchedule needs no orchestrator.
func (h *openHub) findSchedule(ctx context.Context, name string) (schedule.Summary, error) {
	if err := schedule.CheckName(name); err != nil {
		return schedule.Summary{}, err
	}
	status, err := h.Status(ctx, schedule.InstanceID(name))
	if err == nil {
		if summary, deleted := h.summaryOf(status); !deleted {
			return summary, nil
		}
	} else if !errors.Is(err, client.ErrNotFound) {
		return schedule.Summary{}, err
	}
	return schedule.Summary{}, fmt.Errorf("%w: %q", client.ErrNoSchedule, name)
}

type scheduleView struct {
	schedule.Description
	// Described says that an orchestrator has answered. Otherwise only the summary is known.
	Described bool        `json:"described"`
	Input     string      `json:"input"` // as stored, since a browser would round large numbers
	Coming    []time.Time `json:"coming"`
}

func (h *openHub) schedule(r *http.Request) (*scheduleView, error) {
	summary, err := h.findSchedule(r.Context(), r.FormValue("name"))
	if err != nil {
		return nil, err
	}
	view := &scheduleView{Description: schedule.Description{Summary: summary}}
	if summary.Orchestration != "" && h.stores.Served(r.Context()) {
		described, err := h.Schedule(r.Context(), summary.Name)
		if err != nil {
			return nil, err
		}
		view.Description, view.Described, view.Input = *described, true, string(described.Spec.Input)
		view.Spec.Input = nil
	}
	if ticks, err := (schedule.Timing{Cron: view.Cron, Zone: view.Zone, Every: view.Every}).Ticks(); err == nil {
		view.Coming = coming(ticks)
	}
	return view, nil
}

func coming(ticks *schedule.Ticks) (times []time.Time) {
	for tick := ticks.After(time.Now()); !tick.IsZero() && len(times) < comingTicks; tick = ticks.After(tick) {
		times = append(times, tick)
	}
	return times
}

// previewTicks answers a form with the coming ticks of a timing or, for a backfill, those of a stretch.
func previewTicks(r *http.Request) ([]time.Time, error) {
	every, everyErr := parseDuration("interval", r.FormValue("every"))
	from, fromErr := parseTime("from", r.FormValue("from"))
	through, throughErr := parseTime("through", r.FormValue("through"))
	if err := errors.Join(everyErr, fromErr, throughErr); err != nil {
		return nil, err
	}
	ticks, err := schedule.Timing{Cron: r.FormValue("cron"), Zone: r.FormValue("zone"), Every: every}.Ticks()
	switch {
	case err != nil:
		return nil, err
	case from.IsZero():
		return coming(ticks), nil
	default:
		return ticks.Between(from, through)
	}
}

func parseDuration(name, text string) (d events.Duration, err error) {
	if strings.TrimSpace(text) != "" {
		if err = d.UnmarshalText([]byte(text)); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}
	return d, err
}
