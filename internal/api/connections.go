package api

import (
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

// connections bounds the open connections. At the limit, the one that has
// waited longest for a request makes room, so silent clients lock nobody out.
type connections struct {
	limit int

	mu sync.Mutex
	// waiting holds since when each has waited, and the zero time while it is being served.
	waiting map[net.Conn]time.Time
}

func newConnections(limit int) *connections {
	return &connections{limit: limit, waiting: map[net.Conn]time.Time{}}
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, open := c.waiting[conn]; !open && state != http.StateNew {
		return
	}
	switch state {
	case http.StateNew, http.StateIdle:
		if c.waiting[conn] = time.Now(); len(c.waiting) > c.limit {
			c.drop(c.longestWaiting(conn))
		}
	case http.StateActive:
		c.waiting[conn] = time.Time{}
	default:
		delete(c.waiting, conn)
	}
}

func (c *connections) longestWaiting(newest net.Conn) net.Conn {
	longest := newest
	for conn, since := range c.waiting {
		if !since.IsZero() && (longest == newest || conn != newest && since.Before(c.waiting[longest])) {
			longest = conn
		}
	}
	return longest
}

func (c *connections) closeWaiting() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for conn, since := range c.waiting {
		if !since.IsZero() {
			c.drop(conn)
		}
	}
}

func (c *connections) drop(conn net.Conn) {
	delete(c.waiting, conn)
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // TLS's own Close writes, and can wait for the client
	}
	_ = conn.Close()
}
