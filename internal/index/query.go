package index

import (
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// Filter picks the instances that meet all of its conditions. Its zero value picks all but the
// engine's own, which keep gates and schedules: ask for those by Name or IDPrefix.
type Filter struct {
	Status   events.Phase      `json:"status,omitzero"`
	Name     string            `json:"name,omitzero"`  // of the orchestration
	Tags     map[string]string `json:"tags,omitempty"` // each with exactly this value
	IDPrefix string            `json:"idPrefix,omitzero"`
	Since    time.Time         `json:"since,omitzero"` // created at or after
	Until    time.Time         `json:"until,omitzero"` // created before
	Limit    int               `json:"limit,omitzero"`
	After    string            `json:"after,omitzero"` // the Next of the previous page
}

// Summary is what is known of an instance without reading its history.
type Summary struct {
	ID        string            `json:"id"`
	Name      string            `json:"name"`
	Phase     events.Phase      `json:"status"`
	Tags      map[string]string `json:"tags,omitempty"`
	Parent    string            `json:"parent,omitzero"`
	CreatedAt time.Time         `json:"createdAt"`
	UpdatedAt time.Time         `json:"updatedAt"`
	Error     string            `json:"error,omitzero"` // the beginning of its failure, or of what blocks it
}

// Page is a part of a list, the most recently created instance first.
type Page struct {
	Instances []Summary `json:"instances"`
	Next      string    `json:"next,omitzero"` // for Filter.After; empty on the last page
}
