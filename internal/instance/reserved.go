package instance

import (
	"fmt"
	"strings"

	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/schedule"
)

// checkReserved says why a start cannot have a name or an id of the engine's own. Only a plain start of a gate or
// a schedule, under an id of its kind, can: anything else would take the place of one, or hide from lists.
func checkReserved(l *Letter) error {
	switch name := l.Data.Name; {
	case !events.IsReserved(name) && !events.IsReserved(l.Instance):
		return nil
	case name != events.GateName && name != schedule.Keeper.Name() || !strings.HasPrefix(l.Instance, name+"/"):
		return fmt.Errorf("names and ids that begin with %q are the engine's own, so %s cannot start as %q", events.Reserved, name, l.Instance)
	case l.Data.Parent != nil || l.Data.Version > 1 || !l.Data.FireAt.IsZero():
		return fmt.Errorf("%s is the engine's own, and takes no parent, version or start time", name)
	default:
		return nil
	}
}
