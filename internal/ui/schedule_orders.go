package ui

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/schedule"
)

type scheduleOrder struct {
	Name string `json:"name"`
	// A spec, as it was typed.
	Orchestration string           `json:"orchestration"`
	Version       int              `json:"version"`
	Input         string           `json:"input"`
	Tags          []string         `json:"tags"`
	Cron          string           `json:"cron"`
	Zone          string           `json:"zone"`
	Every         string           `json:"every"`
	Jitter        string           `json:"jitter"`
	Grace         string           `json:"grace"`
	Overlap       schedule.Overlap `json:"overlap"`
	CatchUp       schedule.CatchUp `json:"catchUp"`
	// The stretch of a backfill.
	From    time.Time `json:"from"`
	Through time.Time `json:"through"`
}

func (o scheduleOrder) carryOut(ctx context.Context, h *openHub, action string) (result outcome, err error) {
	var receipt client.Receipt
	switch action {
	case "create", "edit":
		defer h.scheduleIDs.forget()
		receipt, err = o.save(ctx, h, action == "create")
	case "delete":
		defer h.scheduleIDs.forget()
		receipt, err = h.DeleteSchedule(ctx, o.Name)
	case "pause":
		receipt, err = h.PauseSchedule(ctx, o.Name)
	case "resume":
		receipt, err = h.ResumeSchedule(ctx, o.Name)
	case "trigger":
		result.ID, receipt, err = h.TriggerSchedule(ctx, o.Name)
	case "backfill":
		ticks, err := h.BackfillSchedule(ctx, o.Name, o.From, o.Through)
		return outcome{Decided: true, Ticks: len(ticks)}, err
	default:
		err = noAction(action)
	}
	result.Decided = receipt.Decided
	return result, err
}

// save lets no new schedule replace one of the same name, and no edit bring back one that was deleted.
func (o scheduleOrder) save(ctx context.Context, h *openHub, isNew bool) (none client.Receipt, _ error) {
	switch _, err := h.findSchedule(ctx, o.Name); {
	case err == nil && isNew:
		return none, &refusal{http.StatusConflict, fmt.Sprintf("there is a schedule %q already; edit it, or choose another name", o.Name)}
	case err != nil && (!isNew || !errors.Is(err, client.ErrNoSchedule)):
		return none, err
	}
	every, everyErr := parseDuration("interval", o.Every)
	jitter, jitterErr := parseDuration("jitter", o.Jitter)
	grace, graceErr := parseDuration("grace", o.Grace)
	tags, tagsErr := parseTags(o.Tags)
	if err := errors.Join(everyErr, jitterErr, graceErr, tagsErr); err != nil {
		return none, err
	}
	return h.SaveSchedule(ctx, o.Name, schedule.Spec{
		Cron: o.Cron, Zone: o.Zone, Every: every, Jitter: jitter, Grace: grace, Overlap: o.Overlap, CatchUp: o.CatchUp,
		Orchestration: o.Orchestration, Version: o.Version, Input: []byte(o.Input), Tags: tags,
	})
}
