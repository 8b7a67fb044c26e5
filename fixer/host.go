package fixer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
)

const (
	// maxRunning bounds the fixers that run at once, as each may start a server.
	maxRunning = 8
	// maxHeard bounds the requests that a host holds. It leaves more unclaimed.
	maxHeard = 1024
	// headStart is how long a host leaves a request without a key to the hosts
	// of each fixer that the catalog ranks above its own.
	headStart = 750 * time.Millisecond
)

// Host serves fix requests. Several hosts may serve one proxy: each claims only
// what it has a fixer for, and the first claim wins. Set its fields before its
// first use, and do not copy it afterwards.
//
// Its NATS user must be allowed to subscribe to mcpx.fix.request.<proxy>.> and
// its own inbox, and to publish to mcpx.fix.claim.<proxy>.> and
// mcpx.fix.result.<proxy>.>. It uses no other JetStream API.
type Host struct {
	// Proxy is the proxy whose requests the host hears. It may be empty only
	// if Serves is set, and the host then hears every proxy's.
	Proxy string
	// Server, if set, limits the host to one server of Proxy.
	Server string
	// Fixers are the host's own, by key. If nil, it serves the registered ones.
	Fixers map[string]FixerFunc
	// Fallback, if set, is the key to use when a request leaves the choice to
	// the catalog, and the host has none of the fixers that are offered there.
	Fallback string
	// Undo, if set, serves the requests that take an execution back.
	Undo FixerFunc
	// Serves, if set, is asked before each claim, with FixerKey filled in.
	Serves func(FixRequest) bool
	// OwnPlans says that the fixers compare FixRequest.Plan themselves.
	// Otherwise the host does, by a dry run ahead of the execution.
	OwnPlans bool
	// Timeout ends a fixer's context. The default is five minutes.
	Timeout time.Duration
	// Logger hears of claims and results that could not be stored. It may be nil.
	Logger *slog.Logger

	once    sync.Once
	running chan struct{}
	pace    pacer
}

// Start serves requests until stop is called, which ends the context of the
// fixers that still run and waits for their results to be logged. The
// connection need not be up yet, and the host survives its reconnects.
func (h *Host) Start(conn *nats.Conn) (stop func(), err error) {
	filter, err := h.filter()
	if err != nil {
		return nil, err
	}
	if conn == nil {
		return nil, errors.New("a fixer host needs a NATS connection")
	}
	heard := make(chan *nats.Msg, maxHeard)
	subscription, err := conn.ChanSubscribe(filter, heard)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for fix requests: %w", err)
	}
	if conn.IsConnected() {
		// Only so that a request made right after Start is heard; a reconnect subscribes again.
		_ = conn.FlushTimeout(2 * time.Second)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	workers.Go(func() { h.dispatch(ctx, bus.Over(conn), heard) })
	return func() {
		_ = subscription.Unsubscribe()
		cancel()
		workers.Wait()
	}, nil
}

func (h *Host) filter() (string, error) {
	switch {
	case h.Proxy != "" && h.Server != "":
		return bus.FixRequest.Under(h.Proxy, h.Server), nil
	case h.Proxy != "":
		return bus.FixRequest.Under(h.Proxy), nil
	case h.Serves != nil && h.Server == "":
		return bus.FixRequest.Under(), nil
	}
	return "", errors.New("a fixer host needs the name of its proxy")
}

func (h *Host) dispatch(ctx context.Context, b *bus.Bus, heard <-chan *nats.Msg) {
	var workers sync.WaitGroup
	defer workers.Wait()
	held := make(chan struct{}, maxHeard)
	for {
		select {
		case <-ctx.Done():
			return
		case message := <-heard:
			asked, ok := fixbus.ParseRequest(message.Subject, message.Data)
			if !ok || len(held) == cap(held) {
				continue
			}
			held <- struct{}{}
			workers.Go(func() {
				defer func() { <-held }()
				if err := h.hear(ctx, b, asked); err != nil && ctx.Err() == nil && h.Logger != nil {
					h.Logger.Warn("cannot serve a fix request", "id", asked.ID, "server", asked.Server, "error", err)
				}
			})
		}
	}
}

func (h *Host) hear(ctx context.Context, b *bus.Bus, asked bus.FixAsked) error {
	inTime, cancel := context.WithTimeout(ctx, fixbus.ClaimWindow)
	defer cancel()
	req, f, rank := h.choose(requestOf(asked))
	if f == nil {
		return nil
	}
	if err := bus.Pause(inTime, time.Duration(rank)*headStart); err != nil {
		return err
	}
	claim, err := fixbus.TryClaim(inTime, b, asked)
	if claim == nil {
		return err
	}
	_, err = h.carryOut(ctx, claim, f, req)
	return err
}

// ErrNotServed is the error of [Host.Do] for a request that the host has no fixer for.
var ErrNotServed = errors.New("this host has no fixer for the request")

// Do logs a request of the host's own and serves it. It claims the request
// before it publishes it, so no other host takes it, and needs the right to
// publish requests. An empty ID, Proxy or Asker is filled in.
func (h *Host) Do(ctx context.Context, conn *nats.Conn, req FixRequest) (FixResult, error) {
	req.ID, req.Proxy, req.Asker = cmp.Or(req.ID, bus.NewID()), cmp.Or(req.Proxy, h.Proxy), cmp.Or(req.Asker, "host")
	req, f, _ := h.choose(req)
	if f == nil {
		return FixResult{}, ErrNotServed
	}
	claim, err := fixbus.ClaimAndPublish(ctx, bus.Over(conn), askedOf(req))
	if err != nil {
		return FixResult{}, err
	}
	return h.carryOut(ctx, claim, f, req)
}

// choose finds the host's fixer for a request, if it has one, and fills in the
// key. Rank counts the fixers that the catalog would have preferred.
func (h *Host) choose(req FixRequest) (chosen FixRequest, f FixerFunc, rank int) {
	if h.Proxy != "" && req.Proxy != h.Proxy || h.Server != "" && req.ServerID != h.Server {
		return req, nil, 0
	}
	keys := []string{req.FixerKey}
	if req.FixerKey == "" && req.UndoOf == "" {
		keys, req.Chosen = KeysFor(req.Code), true
		if len(keys) > 0 && h.Fallback != "" {
			keys = append(keys, h.Fallback)
		}
	}
	for rank, req.FixerKey = range keys {
		if f := h.fixerFor(req); f != nil && (h.Serves == nil || h.Serves(req)) {
			return req, f, rank
		}
	}
	return req, nil, 0
}

func (h *Host) fixerFor(req FixRequest) FixerFunc {
	switch {
	case req.UndoOf != "":
		return h.Undo
	case h.Fixers != nil:
		return h.Fixers[req.FixerKey]
	}
	return registered(req.FixerKey)
}
