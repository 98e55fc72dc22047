//go:build ci

package main

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

var onlyServer = node{serverRole, 0}

func fillTheDisk(_ context.Context, r *run) error { return r.fillDisk(onlyServer) }

func TestCIOnAFullDiskTheEmbeddedServerRefusesByNameAndGoesOnByItself(t *testing.T) {
	t.Parallel()
	free := func(_ context.Context, r *run) error { return r.freeDisk(onlyServer) }
	try(t, settings{servers: 1, diskMB: 64, embedded: true}, whileFull(t, fillTheDisk, free, isFull))
}

func TestCIOnAFullDiskAServerOfItsOwnRefusesByNameAndGoesOnOnceRestarted(t *testing.T) {
	t.Parallel()
	free := func(ctx context.Context, r *run) error { return r.freeAndRestart(ctx, onlyServer) }
	try(t, settings{servers: 1, diskMB: 64}, whileFull(t, fillTheDisk, free, isFull))
}

func TestCIAClusterAtItsAccountsLimitRefusesByNameAndGoesOnWithRoom(t *testing.T) {
	t.Parallel()
	try(t, settings{servers: 3, storageMB: 8}, whileFull(t, fillStorage, freeStorage, isFull))
}

// Whatever is connected to a server that is cut off has to leave it, or some instances wait for its return.
func TestCIWorkGoesOnWhileAServerIsCutOff(t *testing.T) {
	t.Parallel()
	try(t, settings{servers: 3}, func(ctx context.Context, r *run) error {
		var victim node
		for _, n := range r.nodes(serverRole) {
			if n.String() == r.hub.Conn.ConnectedServerName() {
				victim = n
			}
		}
		err := errors.Join(r.cut(victim), r.traffic.spread(ctx, 100, 0, lightJobs()), r.settle(ctx))
		assert.Equal(t, 100, r.watch.ended())
		return errors.Join(err, r.mend(victim))
	})
}
