// Package testport hands out ports on loopback that stay free while nothing listens on them: before a server
// starts, and after it is killed.
package testport

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// The ports lie below those that the kernel hands out. Test processes run side by side, so each owns whole
// blocks, by listening on the first port of a block for as long as it lives.
const (
	lowest    = 10000
	blocks    = 200
	blockSize = 100
)

var (
	mu        sync.Mutex
	claims    []net.Listener
	next, end int
)

// Free returns a port that no other call returns, in this process or in one that runs beside it.
func Free() int {
	mu.Lock()
	defer mu.Unlock()
	for {
		if next == end {
			claimBlock()
		}
		port := next
		next++
		if listener, err := net.Listen("tcp", address(port)); err == nil && listener.Close() == nil {
			return port
		}
	}
}

// FreeAddress is Free as host:port.
func FreeAddress() string { return address(Free()) }

func address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func claimBlock() {
	for _, block := range rand.Perm(blocks) {
		first := lowest + block*blockSize
		if claim, err := net.Listen("tcp", address(first)); err == nil {
			claims, next, end = append(claims, claim), first+1, first+blockSize
			return
		}
	}
	panic("testport: every block of ports is taken")
}
