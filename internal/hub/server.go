package hub

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// oldestServer brought atomic batches and direct gets without headers. All else that a hub uses is older.
var oldestServer = []int{2, 12}

// Codes of JetStream's errors.
const (
	codeNoPeers      jetstream.ErrorCode = 10005
	codeNoLeader     jetstream.ErrorCode = 10008
	codeNotClustered jetstream.ErrorCode = 10074
	codeOffline      jetstream.ErrorCode = 10118
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

// IsUnavailable reports whether err is JetStream's word that it lacks a leader or servers, which may yet come.
func IsUnavailable(err error) bool { return hasCode(err, codeNoPeers, codeNoLeader, codeOffline) }

// checkServer says why the server cannot hold a hub. Of one that is away nothing is known.
func checkServer(nc *nats.Conn) error {
	version, size := nc.ConnectedServerVersion(), nc.MaxPayload()
	release := make([]int, 2)
	switch _, err := fmt.Sscanf(version, "%d.%d", &release[0], &release[1]); {
	case version == "":
		return nil
	case err == nil && slices.Compare(release, oldestServer) < 0:
		return fmt.Errorf("the NATS server is version %s; upgrade it to %d.%d or later", version, oldestServer[0], oldestServer[1])
	case size < minPayload:
		return fmt.Errorf("the NATS server's max_payload is %d bytes; raise it to 1MB or more in the server's configuration", size)
	}
	return nil
}

// explain says what to do about an error of JetStream's API.
func explain(nc *nats.Conn, err error) error {
	enabled, _ := nc.ConnectedServerJetStream()
	switch {
	case errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) && enabled:
		return errors.New(`this user's NATS account has no JetStream; give the account "jetstream: enabled", or sign in to one that has it`)
	// A server that has JetStream, but is starting or stopping, gives the same errors.
	case !enabled && nc.IsConnected() && (errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) ||
		errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount)):
		return errors.New(`the NATS server has no JetStream; add "jetstream { store_dir: /data, sync_interval: always }" to its configuration`)
	case hasCode(err, codeNoLeader):
		return fmt.Errorf("%w; most of the cluster's servers must be up", err)
	}
	return err
}

// explainReplicas says what to do when the servers cannot keep this many copies.
func explainReplicas(err error, replicas int) error {
	if hasCode(err, codeNoPeers, codeNotClustered) {
		return fmt.Errorf("%w; %d replicas need a cluster of %[2]d servers with JetStream and room: start more, or set replicas lower", err, replicas)
	}
	return err
}
