package fixer

import (
	"slices"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/internal/fixbus"
)

// pacer lets one execution run at a time for a server, and one begin each
// second for a server and code.
type pacer struct {
	mu     sync.Mutex
	recent []*execution
}

type execution struct {
	FixRequest
	began time.Time
	ended bool
}

// admit returns what to call when the execution has ended, or how long to wait.
func (p *pacer) admit(req FixRequest, now time.Time) (done func(), wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recent = slices.DeleteFunc(p.recent, func(e *execution) bool {
		return e.ended && now.Sub(e.began) >= fixbus.Pace
	})
	for _, other := range p.recent {
		if other.Proxy != req.Proxy || other.ServerID != req.ServerID {
			continue
		}
		if !other.ended {
			return nil, fixbus.Pace
		}
		// A request that names no code may be about any.
		if other.Code == req.Code || other.Code == "" || req.Code == "" {
			return nil, fixbus.Pace - now.Sub(other.began)
		}
	}
	admitted := &execution{FixRequest: req, began: now}
	p.recent = append(p.recent, admitted)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		admitted.ended = true
	}, 0
}
