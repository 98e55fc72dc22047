//go:build ci

package browser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// do presses a button of the page, and then the one that confirms it.
func (b *tab) do(button string) {
	b.T.Helper()
	b.click("main button", button)
	b.confirm()
}

func (b *tab) confirm() {
	b.T.Helper()
	b.click("dialog footer button:last-child", "")
	b.lists("dialog")
}

func TestStartSuspendRaiseAndResume(t *testing.T) {
	b := newTab(t)
	b.visit(hubPath).click("header button", "Start")
	b.fill("dialog [name=name]", "approval")
	b.fill("dialog [name=input]", `{deadline: "1h"}`)
	b.fill("dialog [name=id]", "order 1")
	b.fill("dialog [name=tags]", "team=red\n")
	b.click("dialog button", "Start")
	b.sees("dialog [role=alert]", "Input of approval")
	b.fill("dialog [name=input]", `{"deadline": "1h"}`)
	b.confirm()
	b.lists(".title h1", "order 1")
	b.sees(".tag", "team=red")
	b.sees("main button", "Raise approved")

	b.do("Suspend")
	b.sees(".title .pill", "Suspended")
	b.click("main button", "Raise event")
	b.fill("dialog [name=name]", "approved")
	b.fill("dialog [name=input]", "true")
	b.confirm()
	b.sees(".row.event.done", "approved")
	b.check("suspended")
	b.do("Resume")
	b.sees(".summary .preview", `"approved":true`)
}

func TestCancelTerminateAndFireAskFirst(t *testing.T) {
	b := newTab(t)
	for button, phase := range map[string]events.Phase{"Cancel": events.Cancelled, "Terminate": events.Terminated, "Fire now": events.Completed} {
		b.start("sleep", button, `{"for": "1h"}`)
		b.visit(instancePath(button)).click("main button", button)
		b.click("dialog button", "Go back")
		b.lists("dialog")
		assert.Len(t, b.History(button), 2, "nothing was sent")
		b.do(button)
		b.sees(".title .pill", string(phase))
	}
}

func TestRewindAndPurge(t *testing.T) {
	b := newTab(t)
	b.start("release", "v2", `{"downFor": "1h", "interval": "100ms"}`)
	b.untilPhase("v2", events.Failed)
	child := b.UntilRecorded("v2", events.ChildCreated, 1)[0].Child
	b.visit(instancePath("v2")).click("main button", "Rewind")
	b.fill("dialog [name=reason]", "the registry is back")
	b.confirm()
	b.sees(".row.rewind", "the registry is back")
	b.sees(".row.void", "Failed")
	b.sees(".title .pill", "Failed")
	b.check("rewound")

	b.click("main button", "Purge")
	b.click("dialog label", "children")
	b.confirm()
	b.sees(".empty", "No instances yet")
	_, err := b.Client.Status(b.Ctx, child)
	require.ErrorIs(t, err, client.ErrNotFound)
}
