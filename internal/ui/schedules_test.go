package ui_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/ui"
	"github.com/durajet/durajet/pkg/schedule"
)

func TestAScheduleIsNeitherReplacedByANewOneNorRevivedByAnEdit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const yearly = `{"name": "yearly", "orchestration": "hello", "cron": "0 9 1 1 *", "zone": "Asia/Tokyo", "input": "12345678901234567890"}`
	assert.Equal(t, http.StatusNotFound, s.post("schedule/edit", yearly).code)
	s.do("schedule/create", yearly)
	assert.Equal(t, http.StatusConflict, s.post("schedule/create", yearly).code)
	s.do("schedule/edit", yearly)
	shown := read[struct {
		Input  string
		Coming []string
	}](s, "schedule?name=yearly")
	assert.Equal(t, "12345678901234567890", shown.Input)
	require.Len(t, shown.Coming, 5)
	assert.Contains(t, shown.Coming[0], "-01-01T09:00:00+09:00")

	for fields, cause := range map[string]string{
		`"cron": "61 * * * *"`: "cron expression", `"cron": "@daily", "zone": "Mars"`: "Mars", `"every": "weekly"`: "interval:",
		`"every": "1h", "input": "Tokyo"`: "JSON", `"every": "1h", "overlap": "merge"`: "overlap policy",
	} {
		assert.Contains(t, s.post("schedule/create", `{"name": "bad", "orchestration": "hello", `+fields+`}`).body, cause)
	}
	assert.Len(t, read[[]time.Time](s, "ticks?every=1h&from=2020-01-01T00:00:00Z&through=2020-01-02T00:00:00Z"), 25)

	s.do("schedule/delete", `{"name": "yearly"}`)
	assert.Equal(t, http.StatusNotFound, s.get(api+"schedule?name=yearly").code)
	assert.Equal(t, http.StatusNotFound, s.post("schedule/edit", yearly).code)
	assert.Empty(t, read[window[schedule.Summary]](s, "schedules").Items)
}

func TestWithNoOrchestratorSchedulesAndBreakersAreStillListed(t *testing.T) {
	t.Parallel()
	s := serve(testenv.New(t), ui.Config{Access: ui.NewAccess(loopback, "", nil)})
	s.do("schedule/create", `{"name": "hourly", "orchestration": "hello", "every": "1h"}`)
	s.do("breaker/open", `{"activity": "greet"}`)
	assert.Contains(t, s.get(api+"schedules").body, `"name":"hourly"`)
	assert.Contains(t, s.get(api+"schedule?name=hourly").body, `"described":false`)
	assert.Contains(t, s.get(api+"breakers").body, `"counted":false`)
}

func withSchedules(t testing.TB, count int) *site {
	s := newSite(t)
	var saves errgroup.Group
	saves.SetLimit(64)
	for i := range count {
		saves.Go(func() error {
			_, err := s.Client.SaveSchedule(s.Ctx, fmt.Sprintf("tenant-%05d", i), schedule.Spec{Cron: "@yearly", Orchestration: "hello"})
			return err
		})
	}
	require.NoError(t, saves.Wait())
	s.Until("all are listed", func() bool { return read[window[schedule.Summary]](s, "schedules").Total == count })
	return s
}

func TestSchedulesComeInWindowsByName(t *testing.T) {
	t.Parallel()
	s := withSchedules(t, 105)
	for query, want := range map[string]string{
		"": "tenant-00000+100 of 105", "from=101": "tenant-00100+5 of 105", "find=ANT-0004": "tenant-00040+10 of 10",
	} {
		shown := read[window[schedule.Summary]](s, "schedules?"+query)
		assert.Equal(t, want, fmt.Sprintf("%s+%d of %d", shown.Items[0].Name, len(shown.Items), shown.Total), query)
	}
}

func BenchmarkAPageOf10000Schedules(b *testing.B) {
	s := withSchedules(b, 10_000)
	for b.Loop() {
		require.Len(b, read[window[schedule.Summary]](s, "schedules?from=5001").Items, 100)
	}
}
