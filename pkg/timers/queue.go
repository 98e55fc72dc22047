package timers

// entry is a timer in memory.
type entry struct {
	Timer
	slot  slot
	index int // in the queue; negative once it has left
}

// queue is a container/heap of timers, earliest first.
type queue []*entry

func (q *queue) Len() int           { return len(*q) }
func (q *queue) Less(i, j int) bool { return (*q)[i].FireAt.Before((*q)[j].FireAt) }

func (q *queue) Swap(i, j int) {
	entries := *q
	entries[i], entries[j] = entries[j], entries[i]
	entries[i].index, entries[j].index = i, j
}

func (q *queue) Push(value any) {
	e, _ := value.(*entry)
	e.index = len(*q)
	*q = append(*q, e)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	e.index = -1
	return e
}
