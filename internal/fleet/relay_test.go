//go:build unix

package fleet

import (
	"net"
	"sync"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

// relay is a network link on loopback. While it is cut, it passes nothing and closes nothing.
type relay struct {
	listener net.Listener
	target   func() string

	mu      sync.Mutex
	changed *sync.Cond
	cut     bool
}

func newRelay(t *testing.T, target func() string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testrig.Must(t, err)
	r := &relay{listener: listener, target: target}
	r.changed = sync.NewCond(&r.mu)
	t.Cleanup(func() {
		_ = listener.Close()
		r.setCut(false)
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go r.carry(near)
		}
	}()
	return r
}

func (r *relay) address() string { return r.listener.Addr().String() }

func (r *relay) setCut(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut = cut
	r.changed.Broadcast()
}

func (r *relay) awaitWhole() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.cut {
		r.changed.Wait()
	}
}

func (r *relay) carry(near net.Conn) {
	defer near.Close()
	r.awaitWhole()
	target := r.target()
	if target == "" {
		return
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go r.copy(far, near)
	r.copy(near, far)
}

func (r *relay) copy(to, from net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 32<<10); ; {
		size, err := from.Read(buffer)
		r.awaitWhole()
		if _, failed := to.Write(buffer[:size]); err != nil || failed != nil {
			return
		}
	}
}
