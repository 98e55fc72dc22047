package cli_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

func startAs(e *testenv.Env, name, input, id string, options ...client.StartOption) {
	_, err := e.Client.StartJSON(e.Ctx, name, []byte(input), append(options, client.WithID(id))...)
	require.NoError(e.T, err)
}

func idsOf(e *testenv.Env, phase events.Phase) (ids []string) {
	statuses, err := e.Client.List(e.Ctx, client.Filter{Status: phase})
	require.NoError(e.T, err)
	for _, status := range statuses {
		ids = append(ids, status.ID)
	}
	return ids
}

func TestActionsInBulkAskFirstAndKeepToTheirFilter(t *testing.T) {
	e := serve(t)
	for n, tenant := range []string{"a", "a", "b"} {
		startAs(e, "counter", "0", fmt.Sprint("c", n), client.WithTags(map[string]string{"tenant": tenant}))
	}
	assert.Len(t, printed[[]client.Summary](t, durajet(e, "terminate", "--tag", "tenant=a", "--dry-run", "--json").Expect(0)), 2)
	assert.Contains(t, durajet(e, "terminate", "--tag", "tenant=a").Expect(1).Err.String(), "terminate 2 instances of hub test? [y/N]")
	assert.Contains(t, durajet(e, "terminate", "--yes").Expect(1).Err.String(), "missing <instance>")
	assert.Contains(t, durajet(e, "terminate", "--yes", "--id-prefix", "").Expect(1).Err.String(), "would pick everything")
	for flags, cause := range map[string]string{
		"--all --limit 0": "--limit is 0", "--until 0001-01-01T00:00:00Z": "for none", "--id-prefix c1 --id-prefix c": "only once",
	} {
		assert.Contains(t, durajet(e, strings.Fields("terminate --yes "+flags)...).Expect(1).Err.String(), cause)
	}
	assert.Empty(t, idsOf(e, events.Terminated))

	confirmed := durajet(e, "terminate", "--tag", "tenant=a", "--json")
	confirmed.Stdin = strings.NewReader("Yes\r\n")
	assert.Equal(t, bulk.Report{Matched: 2, Done: 2}, printed[bulk.Report](t, confirmed.Expect(0)))
	assert.Equal(t, []string{"c2"}, idsOf(e, events.Running))

	assert.Contains(t, durajet(e, "purge", "c2", "--yes").Expect(1).Err.String(), "terminate it before purging it")
	assert.Contains(t, durajet(e, "purge", "--all", "--children").Expect(1).Err.String(), "2 instances of hub test, with their children?")
	assert.Contains(t, durajet(e, "purge", "c0").Expect(1).Err.String(), "not confirmed")
	assert.Equal(t, bulk.Report{Matched: 2, Done: 2}, printed[bulk.Report](t, durajet(e, "purge", "--all", "--yes", "--json").Expect(0)))
	assert.Equal(t, []string{"c2"}, idsOf(e, ""))
}

func TestAPlanLeavesAloneAnIDThatWasReusedSinceItWasPicked(t *testing.T) {
	e := serve(t)
	startAs(e, "echo", "1", "id")
	plan, err := bulk.Pick(e.Ctx, e.Client, client.Filter{}, bulk.Purge(false))
	require.NoError(t, err)
	startAs(e, "echo", "2", "id", client.WithReuse())
	assert.Equal(t, 1, plan.Run(e.Ctx, e.Client, func() {}).Changed)
	assert.Equal(t, []string{"id"}, idsOf(e, events.Completed))
}

func TestListPagesAndCompletes(t *testing.T) {
	e := serve(t)
	for _, id := range []string{"a1", "a2", "a3", "b", "a $(rm)"} {
		startAs(e, "echo", "1", id)
	}
	first := durajet(e, "list", "--id-prefix", "a", "--since", "1h", "--limit", "3", "--json").Expect(0)
	after := regexp.MustCompile(`--after (\S+)`).FindStringSubmatch(first.Err.String())[1]
	rest := printed[[]events.Status](t, durajet(e, "list", "--id-prefix", "a", "--after", after, "--json").Expect(0))
	require.Len(t, rest, 1)
	assert.Equal(t, "a1", rest[0].ID)
	assert.Contains(t, durajet(e, "list", "--since", "2027-01-02 10:00").Expect(1).Err.String(), "no time zone")
	assert.NotContains(t, durajet(e, "list").Expect(0).Out.String(), "\x1b", "there is colour only on a terminal")
	assert.Equal(t, "a3\tCompleted\na2\tCompleted\na1\tCompleted\n:4\n", durajet(e, "__complete", "status", "a").Expect(0).Out.String())
}
