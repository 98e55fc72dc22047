package orchestrator

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/spawn"
	"github.com/durajet/durajet/internal/wait"
)

const (
	// instanceBytes is roughly what an instance costs besides its machine's footprint: a coroutine's stack, mostly.
	instanceBytes = 16 << 10
	// minCached keeps an instance that is larger than the whole budget from being replayed on every turn.
	minCached   = 2
	maxIdleTime = 30 * time.Second
)

// cache is the instances of a partition that are in memory, and their mailboxes. An instance has a
// goroutine only while it has letters.
type cache struct {
	partition *partition
	serving   sync.WaitGroup

	mu     sync.Mutex
	byID   map[string]*resident
	idle   list.List // of *resident, most recently used first
	closed bool
}

// resident is an instance in memory. The fields after its id belong to the cache's mutex.
type resident struct {
	*instance.Instance
	id string

	mailbox   []*instance.Letter
	served    bool
	element   *list.Element
	bytes     int
	idleSince time.Time
}

func newCache(p *partition) *cache { return &cache{partition: p, byID: map[string]*resident{}} }

// post puts a letter in an instance's mailbox.
func (c *cache) post(id string, l *instance.Letter) {
	c.mu.Lock()
	if c.closed {
		c.mu.Unlock()
		instance.Finish(false, l)
		return
	}
	defer c.mu.Unlock()
	i := c.byID[id]
	if i == nil {
		i = &resident{Instance: c.partition.owner.Instance(id), id: id}
		c.byID[id] = i
	}
	i.mailbox = append(i.mailbox, l)
	if !i.served {
		i.served = true
		c.unlist(i)
		c.serving.Add(1)
		spawn.Go(func() {
			defer c.serving.Done()
			c.partition.serve(i)
		})
	}
}

// collect empties an instance's mailbox.
func (c *cache) collect(id string) []*instance.Letter {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := c.byID[id]
	letters := i.mailbox
	i.mailbox = nil
	return letters
}

// rest ends an instance's service, unless more letters have come.
func (c *cache) rest(i *resident) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(i.mailbox) > 0 {
		return false
	}
	i.served = false
	switch now := time.Now(); {
	case i.HoldsLetters():
	case !i.WorthKeeping(now.Add(maxIdleTime)):
		c.evict(i)
	default:
		i.bytes, i.idleSince = instanceBytes+i.Footprint(), now
		i.element = c.idle.PushFront(i)
		c.partition.cachedBytes.Add(int64(i.bytes))
		for c.partition.cachedBytes.Load() > int64(c.partition.CacheBytes) && c.idle.Len() > minCached {
			c.evict(c.oldest())
		}
	}
	return true
}

func (c *cache) oldest() *resident {
	i, _ := c.idle.Back().Value.(*resident)
	return i
}

func (c *cache) unlist(i *resident) {
	if i.element != nil {
		c.idle.Remove(i.element)
		i.element = nil
		c.partition.cachedBytes.Add(-int64(i.bytes))
	}
}

func (c *cache) evict(i *resident) {
	c.unlist(i)
	delete(c.byID, i.id)
	i.Close()
}

// keepSweeping evicts instances that have gone to sleep.
func (c *cache) keepSweeping(ctx context.Context) error {
	for wait.For(ctx, maxIdleTime/3) {
		c.mu.Lock()
		for c.idle.Len() > 0 && time.Since(c.oldest().idleSince) > maxIdleTime {
			c.evict(c.oldest())
		}
		c.mu.Unlock()
	}
	return ctx.Err()
}

// close lets the instances finish the letters that they have, and gives back those that they hold.
func (c *cache) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.serving.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, i := range c.byID {
		instance.Finish(false, i.mailbox...)
		c.evict(i)
	}
}
