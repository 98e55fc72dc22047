package schedule

import "time"

func (k *keeper) summary() Summary {
	s := Summary{Name: k.name, Paused: k.Paused, Next: k.next, Started: k.Started, SkippedBy: map[Reason]int{}}
	if spec := k.Spec; spec != nil {
		s.Orchestration, s.Cron, s.Zone, s.Every = spec.Orchestration, spec.Cron, spec.Zone, spec.Every
	}
	if len(k.Records) > 0 {
		s.Last = &k.Records[len(k.Records)-1]
	}
	for _, reason := range Reasons() {
		if count := k.SkippedBy[reason]; count > 0 {
			s.Skipped, s.SkippedBy[reason] = s.Skipped+count, count
		}
	}
	return s
}

func (k *keeper) describe() Description {
	d := Description{
		Summary: k.summary(), Running: append([]string{}, k.Running...), Queued: []time.Time{},
		Records: append([]Record{}, k.Records...),
	}
	if k.Spec != nil {
		d.Spec = *k.Spec
	}
	for _, q := range k.Queued {
		d.Queued = append(d.Queued, q.Tick)
	}
	return d
}
