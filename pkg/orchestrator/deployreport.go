package orchestrator

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/internal/terminal"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// DeployReport is what CheckDeploy found. The deploy is safe if there is no misfit.
type DeployReport struct {
	Checked int      // how many instances are unfinished
	Misfits []Misfit // by id
}

// Misfit is an instance that a build would block.
type Misfit struct {
	ID, Name string
	Version  int
	Phase    events.Phase // as it is now, which can be Blocked already
	Block    *events.Block
}

// String is a line for each misfit, and then one that sums up.
func (r *DeployReport) String() string {
	var text strings.Builder
	for _, m := range r.Misfits {
		text.WriteString(terminal.Printable(fmt.Sprintf("%s (%s, version %d, %s): %s", m.ID, m.Name, max(m.Version, 1), m.Phase, m.Block)) + "\n")
	}
	fmt.Fprintf(&text, "%d of %d unfinished instances would block under this build", len(r.Misfits), r.Checked)
	return text.String()
}

func deployCheck(bindings []durable.Binding) service.Check {
	return service.Check{
		Flag: "check-deploy", Usage: "replay the hub's unfinished instances on this build, store nothing, and exit 1 if any would block",
		Run: func(ctx context.Context, nc *nats.Conn, s *config.Settings, out io.Writer) (bool, error) {
			c := Config{Hub: s.Hub, TurnTimeout: s.TurnTimeout, MaxEvents: s.MaxEvents}
			report, err := c.CheckDeploy(ctx, nc, service.WithCodec(s, bindings)...)
			if err != nil {
				return false, err
			}
			_, err = fmt.Fprintln(out, report)
			return len(report.Misfits) == 0, err
		},
	}
}
