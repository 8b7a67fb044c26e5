// Package api serves the HTTP API, the dashboard and the metrics. It reads the
// projection and speaks on subjects, and keeps no state of its own.
package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/view"
)

// Pipeline is what the API asks of the stages themselves.
type Pipeline interface {
	Health(ctx context.Context) (view.Health, error)
	// Settle returns once all that the log holds now is projected.
	Settle(ctx context.Context) error
}

// Config is what a Server works on.
type Config struct {
	Bus      *bus.Bus
	Reader   view.Reader
	Pipeline Pipeline
	Tokens   *auth.Checker
	// Machine is the proxy of an event that names none.
	Machine string
	// Instance tells this service from others on its host, which a browser
	// sends the same cookies to. It should outlast a restart.
	Instance string
	// AllowedHosts are the names by which the service is reached, besides
	// loopback and its own address. Each may have a port.
	AllowedHosts []string
	Log          *slog.Logger
}

// limits bound what clients can take.
type limits struct {
	connections, streams int
	// header, body and write are the times that a client gets for each.
	header, body, write time.Duration
}

var defaultLimits = limits{connections: 1024, streams: 64, header: 10 * time.Second, body: 30 * time.Second, write: 15 * time.Second}

const (
	maxHeaderBytes = 64 << 10
	idleTimeout    = 2 * time.Minute
	// stopGrace lets the requests under way finish.
	stopGrace = 3 * time.Second
)

// Server answers HTTP requests.
type Server struct {
	Config
	limits     limits
	cookieName string
	mux        *http.ServeMux
	// bodies counts the bytes of events in hand, and streams the clients of /stream.
	bodies, streams *semaphore.Weighted
	// stopping ends when Serve is told to, and with it the requests that would wait for long.
	stopping context.Context
}

// New makes a Server.
func New(config Config) *Server { return newServer(config, defaultLimits) }

func newServer(config Config, limits limits) *Server {
	instance := sha256.Sum256([]byte(config.Instance))
	s := &Server{
		Config:     config,
		limits:     limits,
		cookieName: fmt.Sprintf("mcpx_%x", instance[:6]),
		bodies:     semaphore.NewWeighted(maxBytesInHand),
		streams:    semaphore.NewWeighted(int64(limits.streams)),
	}
	s.mux = s.newMux()
	return s
}

// Serve answers on listener until ctx ends, and closes it.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	s.stopping = ctx
	open := newConnections(s.limits.connections)
	server := &http.Server{
		Handler:                      http.HandlerFunc(s.guard),
		ConnState:                    open.track,
		MaxHeaderBytes:               maxHeaderBytes,
		ReadHeaderTimeout:            s.limits.header,
		ReadTimeout:                  s.limits.body,
		WriteTimeout:                 s.limits.body + s.limits.write,
		IdleTimeout:                  idleTimeout,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	// Shutdown would wait for the connections that browsers open ahead of need.
	server.RegisterOnShutdown(open.closeWaiting)
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // cuts off the clients that are left
	}
	<-ended
	return nil
}

// untilStop is the request's context, which also ends when the service stops.
func (s *Server) untilStop(c *call) (context.Context, func()) {
	ctx, cancel := context.WithCancel(c.Context())
	release := context.AfterFunc(s.stopping, cancel)
	return ctx, func() { release(); cancel() }
}

// settle lets a client's next query show what it has just done. A pipeline
// that is behind is no reason to keep the answer back.
func (s *Server) settle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_ = s.Pipeline.Settle(ctx)
}
