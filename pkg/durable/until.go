package durable

import "slices"

// Until waits until a condition on the orchestration's variables holds, such as one that an update or another
// branch sets. holds must change nothing. Until fails only if c is cancelled.
func (c *Context) Until(holds func() bool) error {
	r := c.run
	r.mustReplay()
	for !holds() {
		if err := c.Err(); err != nil {
			return err
		}
		r.conditions = append(r.conditions, condition{r.current, func() bool { return c.scope.cancelled || holds() }})
		r.park()
		r.conditions = slices.DeleteFunc(r.conditions, func(other condition) bool { return other.waiter == r.current })
	}
	return nil
}

// condition is what a branch waits for that no signal tells of.
type condition struct {
	waiter *coroutine
	holds  func() bool
}

// wakeSatisfied wakes the first branch whose condition holds. It runs whenever all branches wait.
func (s *scheduler) wakeSatisfied() bool {
	at := slices.IndexFunc(s.conditions, func(c condition) bool { return c.holds() })
	if at >= 0 {
		s.enqueue(s.conditions[at].waiter)
	}
	return at >= 0
}
