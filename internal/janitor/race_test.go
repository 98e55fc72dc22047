package janitor_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"testing"
	"time"

	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/worker"
)

// Each id fails, is rewound, ends, and is then purged or reused, with pauses that span retention's rounds.
func TestRetentionRacesWithEveryWayBackToLife(t *testing.T) {
	r := newRig(t)
	r.serve(brief)
	r.Worker(worker.Config{}, saveAndFail)
	r.times(100, func(id string) error {
		dice := crc32.ChecksumIEEE([]byte(id))
		dawdle := func() { time.Sleep(time.Duration(dice%13) * 100 * time.Millisecond); dice /= 13 }
		staysAlive := func() error {
			dawdle()
			if status, err := r.Client.Status(r.Ctx, id); err != nil || status.Phase != events.Running {
				return errors.Join(fmt.Errorf("%w: %s", errLost, id), err)
			}
			_, err := r.Client.Terminate(r.Ctx, id, "")
			return err
		}
		dawdle()
		if _, err := r.start(fragile, id, "").Wait(r.Ctx); err != nil && !errors.Is(err, client.ErrNotFound) {
			return err
		}
		dawdle()
		_, err := r.Client.Rewind(r.Ctx, id, "")
		if err == nil {
			err = staysAlive()
		}
		if err != nil && (!errors.Is(err, client.ErrNotFound) || errors.Is(err, errLost)) {
			return err
		}
		if dawdle(); dice%2 == 0 {
			if _, err := r.Client.Purge(r.Ctx, id); err != nil && !errors.Is(err, client.ErrNotFound) {
				return err
			}
		}
		if _, err := client.Start(r.Ctx, r.Client, waiter, "", client.WithID(id), client.WithReuse()); err != nil {
			return err
		}
		return staysAlive()
	})
	r.Until("no turn is left", func() bool { return r.count(r.hub.History, ">") == 0 })
}

var errLost = errors.New("a live instance was lost")
