package ui

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/durajet/durajet/internal/index"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// liveIDs lists, in order, the instances that keep the hub's gates or its schedules. It reads no history.
func (h *openHub) liveIDs(ctx context.Context, keeper string) (ids []string, _ error) {
	page, err := index.Find(ctx, h.stores, client.Filter{Name: keeper})
	if err != nil {
		return nil, err
	}
	for _, summary := range page.Instances {
		if !summary.Phase.Final() {
			ids = append(ids, summary.ID)
		}
	}
	slices.Sort(ids)
	return ids, nil
}

// customStatus is what a keeper says of itself. It is zero if it has said nothing yet, or the page lacks the key.
func customStatus[T any](h *openHub, status *events.Status) (value T) {
	if plain, err := h.Decode(status.CustomStatus); err == nil {
		value, _ = events.DecodePayload[T](plain)
	}
	return value
}

// searched cuts the stretch that a request asks for out of the items that have its text in their names.
func searched[T any](r *http.Request, all []T, nameOf func(T) string) (window[T], error) {
	from, err := number(r, "from")
	text := strings.ToLower(strings.TrimSpace(r.FormValue("find")))
	return windowOf(keeping(all, func(item T) bool { return strings.Contains(strings.ToLower(nameOf(item)), text) }), max(from, 1)), err
}

// keeping filters a list that others share.
func keeping[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
