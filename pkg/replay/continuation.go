package replay

import (
	"cmp"

	"github.com/durajet/durajet/pkg/events"
)

// Continuing reports whether the run ended with a continue-as-new, so that NextRun is due.
func (s *State) Continuing() bool { return s.Ended != nil && s.Ended.Type == events.ContinueAsNew }

// RunAfter names the run that follows a continue-as-new.
func RunAfter(run string) string { return events.DeriveID("next", run) }

// NextRun returns the first inputs of the run that follows a continue-as-new.
func (s *State) NextRun() []*events.Event {
	inputs := []*events.Event{{
		Type: events.ExecutionStarted, Instance: s.Started.Instance, Run: RunAfter(s.Started.Run),
		Data: events.Data{
			Name: s.Started.Name, Version: cmp.Or(s.Ended.Version, s.Started.Version), Input: s.Ended.Input,
			Parent: s.Parent, Key: s.Started.Key, Tags: s.Started.Tags, Trace: s.Started.Trace, CustomStatus: s.CustomStatus,
			Lineage: &events.Lineage{FirstRun: s.FirstRun(), CreatedAt: s.CreatedAt(), Keys: s.keys, Carried: len(s.Ended.Carried)},
		},
	}}
	for _, raised := range s.Ended.Carried {
		inputs = append(inputs, &events.Event{Type: events.EventRaised, Data: events.Data{Name: raised.Name, Input: raised.Input}})
	}
	if s.cancelled != nil {
		inputs = append(inputs, &events.Event{Type: events.ExecutionCancelRequested, Data: s.cancelled.Data})
	}
	return inputs
}
