package events

import "strings"

// Reserved begins the names of the engine's own orchestrations and events, and the ids of their instances.
const Reserved = "durajet-"

// IsReserved reports whether a name or an instance id is the engine's own.
func IsReserved(name string) bool { return strings.HasPrefix(name, Reserved) }

// Reserved names.
const (
	// GateName is the orchestration that keeps the limits and the breaker of one activity and key.
	GateName = Reserved + "gate"
	// CancelEvent is sent as an order to cancel.
	CancelEvent = Reserved + "cancel"
)

// Gate is the limits and the breaker that a task must pass.
type Gate struct {
	Key       string   `json:"key,omitzero"`
	AtOnce    int      `json:"atOnce,omitzero"`
	PerSecond float64  `json:"perSecond,omitzero"`
	Breaker   *Breaker `json:"breaker,omitzero"`
}

// Breaker is durable.Breaker as it is stored.
type Breaker struct {
	Failures int      `json:"failures"`
	Cooldown Duration `json:"cooldown"`
	Probes   int      `json:"probes"`
	Ramp     Duration `json:"ramp"`
}

// Limited reports whether every task must wait to be admitted. g may be nil.
func (g *Gate) Limited() bool { return g != nil && (g.AtOnce > 0 || g.PerSecond > 0) }

// maxGateKey leaves room for an activity's name in an instance id.
const maxGateKey = 100

// GateKey makes any text fit to be a gate's key. One that is long, or is not UTF-8, ends in its hash.
func GateKey(key string) string {
	if Clip(key, maxGateKey) == key {
		return key
	}
	hash := DeriveID(key)
	return Clip(key, maxGateKey-len(hash)) + hash
}

// GateID is the id of the instance that keeps a gate.
func GateID(activity, key string) string { return GateName + "/" + activity + "/" + GateKey(key) }
