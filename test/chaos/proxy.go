package main

import (
	"net"
	"slices"
	"sync"
	"time"
)

// network is the links between local nodes. A link that is cut holds its bytes back until it is mended, as
// TCP does when packets are dropped.
type network struct {
	mu        sync.Mutex
	mended    *sync.Cond
	isolated  map[node]bool
	listeners []net.Listener
}

func newNetwork() *network {
	n := &network{isolated: map[node]bool{}}
	n.mended = sync.NewCond(&n.mu)
	return n
}

func (n *network) isolate(which node, isolated bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.isolated[which] = isolated
	n.mended.Broadcast()
}

// link returns an address that leads to target while none of the ends is isolated. With no target it leads nowhere.
func (n *network) link(target string, ends ...node) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	n.listeners = append(n.listeners, listener)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go n.join(near, target, ends)
		}
	}()
	return listener.Addr().String(), nil
}

func (n *network) join(near net.Conn, target string, ends []node) {
	defer near.Close()
	if target == "" {
		return
	}
	n.awaitLink(ends)
	far, err := net.DialTimeout("tcp", target, 5*time.Second)
	if err != nil {
		return
	}
	go n.carry(far, near, ends)
	n.carry(near, far, ends)
}

func (n *network) carry(to, from net.Conn, ends []node) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		size, err := from.Read(buffer)
		n.awaitLink(ends)
		if err == nil {
			_, err = to.Write(buffer[:size])
		}
		if err != nil {
			return
		}
	}
}

func (n *network) awaitLink(ends []node) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for slices.ContainsFunc(ends, func(end node) bool { return n.isolated[end] }) {
		n.mended.Wait()
	}
}

func (n *network) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, listener := range n.listeners {
		listener.Close()
	}
	clear(n.isolated)
	n.mended.Broadcast()
}
