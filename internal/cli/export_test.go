package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
)

func TestExportedHistoryReplaysInATest(t *testing.T) {
	e := serve(t)
	durajet(e, "start", "hello", `"東京"`, "--id", "a", "--wait").Expect(0)

	exported := []byte(durajet(e, "history", "a", "--json").Expect(0).Out.String())

	assert.NoError(t, durabletest.CheckHistory(exported, bindings()...))
	silent := examples.Hello.Bind(func(*durable.Context, string) (string, error) { return "", nil })
	assert.ErrorContains(t, durabletest.CheckHistory(exported, silent), `TaskScheduled "greet"`)
}
