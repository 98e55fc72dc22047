package ui

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

const instancesPerPage = 50

func list(h *openHub, r *http.Request) (*client.Page, error) {
	query := r.URL.Query()
	phase, phaseErr := parsePhase(query.Get("status"))
	tags, tagsErr := parseTags(query["tag"])
	since, sinceErr := parseTime("since", query.Get("since"))
	until, untilErr := parseTime("until", query.Get("until"))
	if err := errors.Join(phaseErr, tagsErr, sinceErr, untilErr); err != nil {
		return nil, err
	}
	return h.Page(r.Context(), client.Filter{
		Status: phase, Name: query.Get("name"), Tags: tags, IDPrefix: query.Get("prefix"), Since: since, Until: until,
		Limit: instancesPerPage, After: query.Get("after"),
	})
}

func parsePhase(text string) (events.Phase, error) {
	phases := append(events.Phases(), "")
	if i := slices.IndexFunc(phases, func(p events.Phase) bool { return strings.EqualFold(string(p), text) }); i >= 0 {
		return phases[i], nil
	}
	return "", fmt.Errorf("status: %q is not one of %v", text, events.Phases())
}

func parseTags(pairs []string) (map[string]string, error) {
	tags := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("tag: %q is not of the form key=value", pair)
		}
		if earlier, repeated := tags[key]; repeated && earlier != value {
			return nil, fmt.Errorf("tag: %q is given twice, and an instance has one value for it", key)
		}
		tags[key] = value
	}
	return tags, nil
}

// parseTime reads an instant, or how long ago.
func parseTime(name, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	instant, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return instant, fmt.Errorf("%s: %q is neither a time such as 2030-01-31T09:00:00Z nor a duration such as 24h", name, text)
	}
	return instant, nil
}
