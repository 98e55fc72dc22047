package schedule

import "time"

func (k *keeper) summary() Summary {
	s := Summary{Name: k.name, Paused: k.Paused, Next: k.next, Started: k.Started}
	if spec := k.Spec; spec != nil {
		s.Orchestration, s.Cron, s.Zone, s.Every = spec.Orchestration, spec.Cron, spec.Zone, spec.Every
	}
	if len(k.Records) > 0 {
		s.Last = &k.Records[len(k.Records)-1]
	}
	for _, reason := range []Reason{Missed, Paused, Overlapped, Replaced, QueueFull, Duplicate, Refused} {
		s.Skipped += k.SkippedBy[reason]
	}
	return s
}

func (k *keeper) describe() Description {
	d := Description{
		Summary: k.summary(), Running: append([]string{}, k.Running...), Queued: []time.Time{},
		Records: append([]Record{}, k.Records...), SkippedBy: k.SkippedBy,
	}
	if k.Spec != nil {
		d.Spec = *k.Spec
	}
	if d.SkippedBy == nil {
		d.SkippedBy = map[Reason]int{}
	}
	for _, q := range k.Queued {
		d.Queued = append(d.Queued, q.Tick)
	}
	return d
}
