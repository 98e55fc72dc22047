// Package durable is what orchestration authors import.
//
// An orchestration is a Go function that takes a [*Context]. It is replayed from its history after a
// crash or a long wait, so it must do the same thing each time: take the time from [Context.Now], wait
// with [Context.Sleep], branch with [Go], and leave I/O to activities.
//
// Descriptors ([NewActivity], [NewOrchestration], [NewEvent]) give a name its types. Callers and
// implementations share the descriptor and nothing else.
package durable
