package main

import (
	"net"
	"regexp"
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

// link returns an address that leads to target while neither end is isolated. One end is given. If the other
// is a server, it is known by the name in its greeting: servers tell each other where they can be reached, so
// each has one address for all its peers.
func (n *network) link(target string, end node) (string, error) {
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
			go n.join(near, target, &ends{end, end})
		}
	}()
	return listener.Addr().String(), nil
}

// ends are the nodes of one connection, under the network's lock.
type ends struct{ given, caller node }

var greeting = regexp.MustCompile(`INFO \{[^\n]*"server_name":"nats-(\d)"`)

func (n *network) join(near net.Conn, target string, e *ends) {
	defer near.Close()
	n.awaitLink(e)
	far, err := net.DialTimeout("tcp", target, 5*time.Second)
	if err != nil {
		return
	}
	known := e.given.role != serverRole
	go n.carry(far, near, e, func(data []byte) {
		if known {
			return
		}
		if name := greeting.FindSubmatch(data); name != nil {
			n.mu.Lock()
			defer n.mu.Unlock()
			e.caller, known = node{serverRole, int(name[1][0] - '1')}, true
		}
	})
	n.carry(near, far, e, func([]byte) {})
}

func (n *network) carry(to, from net.Conn, e *ends, look func([]byte)) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		size, err := from.Read(buffer)
		look(buffer[:size])
		n.awaitLink(e)
		if err == nil {
			_, err = to.Write(buffer[:size])
		}
		if err != nil {
			return
		}
	}
}

func (n *network) awaitLink(e *ends) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for n.isolated[e.given] || n.isolated[e.caller] {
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
