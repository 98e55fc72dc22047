package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	roomCheckEvery = 500 * time.Millisecond
	// enoughRoom keeps a disk that is all but full from causing one restart after another.
	enoughRoom = 8 << 20
)

// outlastFullDisks runs until Stop. Left alone, a server that has met a full disk answers no write, even once
// there is room again. So it is made to refuse them, and is restarted when there is.
func (s *Server) outlastFullDisks() {
	defer close(s.stopped)
	for {
		select {
		case <-s.log.diskFull:
		case <-s.stopping:
			return
		}
		s.log.Error("the disk is full; writes are refused until there is room", "dir", s.config.Dir)
		// This fails if JetStream has shut itself down, and then writes fail too.
		_ = s.server.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{
			"": {MaxStore: 1, MaxMemory: -1, MaxStreams: -1, MaxConsumers: -1, MaxAckPending: -1},
		})
		for restarted := false; !restarted; restarted = hasRoom(s.config.Dir) && s.restart() {
			select {
			case <-time.After(roomCheckEvery):
			case <-s.stopping:
				return
			}
		}
	}
}

func (s *Server) restart() bool {
	s.log.Warn("the disk has room again; restarting")
	s.shutDown()
	err := s.launch()
	if err != nil {
		s.log.Error("cannot restart; will keep trying", "error", err)
	}
	return err == nil
}

func hasRoom(dir string) bool {
	probe := filepath.Join(dir, "room")
	return errors.Join(os.WriteFile(probe, make([]byte, enoughRoom), 0o600), os.Remove(probe)) == nil
}
