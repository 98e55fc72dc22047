package metrics_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/durajet/durajet/internal/index"
)

var (
	tableRow   = regexp.MustCompile("(?m)^\\| `(durajet_\\w+)` \\| (\\w+) \\|([^|]*)\\|")
	metricName = regexp.MustCompile(`durajet_\w+`)
	labelLists = regexp.MustCompile(`(?:by|on) \(([^)]*)\)|[{,] ?(\w+)[=!]|(?:\{\{ ?|\$labels\.)(\w+) ?\}\}`)
	word       = regexp.MustCompile(`\w+`)
)

type exported struct {
	kind   string
	labels []string
}

func read(t *testing.T, path string) []byte {
	content, err := os.ReadFile("../../" + path)
	require.NoError(t, err)
	return content
}

// everything runs each role until it has every metric, and returns them by name.
func everything(s scraped) map[string]exported {
	var indexing sync.WaitGroup
	s.T.Cleanup(indexing.Wait)
	indexing.Go(func() { index.Host(s.Ctx, s.Conn, s.Log) })
	s.orchestrator(code()...)
	s.worker(code()...)
	s.page()
	s.must(s.Client.OpenBreaker(s.Ctx, "step", "", ""))
	s.until(1, "breakers")
	s.until(0, "hub_instances", "Failed")
	s.until(0, "hub_backlog_tasks")
	byName := map[string]exported{}
	for _, family := range s.families() {
		e := exported{kind: strings.ToLower(family.GetType().String())}
		for _, label := range family.Metric[0].Label {
			e.labels = append(e.labels, label.GetName())
		}
		byName[family.GetName()] = e
	}
	return byName
}

func TestTheManualTheDashboardAndTheAlertsNameWhatIsExported(t *testing.T) {
	actual := everything(newScraped(t))

	manual, documented := string(read(t, "docs/monitoring.md")), map[string]exported{}
	for _, row := range tableRow.FindAllStringSubmatch(manual, -1) {
		labels := word.FindAllString(row[3], -1)
		if row[1] != "durajet_nats_connected" {
			labels = append(labels, "hub")
		}
		documented[row[1]] = exported{row[2], slices.Sorted(slices.Values(labels))}
	}
	assert.Equal(t, actual, documented)

	queries := regexp.MustCompile("(?s)```promql\n(.*?)```").FindAllString(manual, -1)
	require.NotEmpty(t, queries)
	for _, query := range slices.Concat(queries, dashboardQueries(t), alertQueries(t, manual)) {
		known := []string{"instance"} // Prometheus adds it
		require.Regexp(t, metricName, query)
		for _, name := range metricName.FindAllString(query, -1) {
			if family, found := strings.CutSuffix(name, "_bucket"); found && actual[family].kind == "histogram" {
				name, known = family, append(known, "le")
			}
			assert.Contains(t, actual, name, query)
			known = append(known, actual[name].labels...)
		}
		for _, list := range labelLists.FindAllStringSubmatch(query, -1) {
			assert.Subset(t, known, word.FindAllString(strings.Join(list[1:], " "), -1), query)
		}
		assert.NotRegexp(t, `sum( by \([^)]*\))? ?\(durajet_hub_`, query, "every replica reports the whole hub")
	}
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Templating struct{ List []struct{ Definition string } }
		Panels     []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal(read(t, "configs/grafana-dashboard.json"), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr+" "+target.LegendFormat)
		}
	}
	require.NotEmpty(t, queries)
	return append(queries, dashboard.Templating.List[1].Definition)
}

func alertQueries(t *testing.T, manual string) (queries []string) {
	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations struct{ Summary string }
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(read(t, "configs/prometheus-alerts.yml"), &file))
	for _, rule := range file.Groups[0].Rules {
		assert.Contains(t, manual, "`"+rule.Alert+"`")
		queries = append(queries, rule.Expr+" "+rule.Annotations.Summary)
	}
	require.NotEmpty(t, queries)
	return queries
}
