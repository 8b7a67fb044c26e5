package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/projector"
)

// service is `mcpx serve` with its defaults, on free ports.
type service struct {
	*child
	data     datadir.Dir
	endpoint datadir.Endpoint
	store    *projector.Store
}

func (b *bench) program(name string) string { return filepath.Join(b.programs, name) }

// withService runs work on a new service, which must then hold exactly that many events.
func (b *bench) withService(ctx context.Context, events int, work func(*service) error) error {
	h, err := b.newHome()
	if err != nil {
		return err
	}
	s := &service{data: datadir.Dir(h.path("data"))}
	s.child, err = h.start(ctx, func() bool {
		s.endpoint, _ = s.data.Endpoint()
		return s.endpoint.HTTPURL != ""
	}, b.program("mcpx"), "serve", "--nats", "127.0.0.1:0", "--http", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer s.discard()
	if s.store, err = projector.OpenStore(s.data.Database()); err != nil {
		return err
	}
	defer s.store.Close()
	if err := work(s); err != nil {
		return err
	}
	return s.checkHolds(ctx, events)
}

// awaitRows returns once that many events are committed. Each is one message of the log.
func (s *service) awaitRows(ctx context.Context, events int) error {
	return s.await(ctx, fmt.Sprint(events, " rows"), func() bool {
		position, _ := s.store.Position(ctx)
		return position >= uint64(events)
	})
}

// checkHolds counts the rows themselves, which is too slow to do while the clock runs.
func (s *service) checkHolds(ctx context.Context, events int) error {
	if err := s.awaitRows(ctx, events); err != nil {
		return err
	}
	database, err := sql.Open("sqlite3", s.data.Database()+"?_query_only=1")
	if err != nil {
		return err
	}
	defer database.Close()
	var rows int
	if err := database.QueryRowContext(ctx, "SELECT count(*) FROM history").Scan(&rows); err != nil {
		return err
	}
	if rows != events {
		return fmt.Errorf("%d events were sent, and %d can be queried", events, rows)
	}
	return nil
}

// post sends the bodies, and returns once the service has that many events in all.
func (s *service) post(ctx context.Context, bodies [][]byte, total int) error {
	if err := postAll(ctx, s.endpoint.HTTPURL+"/api/v1/events", s.endpoint.Token, bodies); err != nil {
		return err
	}
	return s.awaitRows(ctx, total)
}

func (s *service) withEmitter(work func(*emitter.Emitter) error) error {
	e, err := emitter.New(emitter.Config{Proxy: "benchmark", URL: s.endpoint.NATSURL, DataDir: string(s.data)})
	if err != nil {
		return err
	}
	return errors.Join(work(e), e.Close())
}

// flushEvery keeps a caller that does nothing else from overrunning the emitter's bounded queue.
const flushEvery = 10_000

// emitAll returns once the log has acknowledged every event.
func emitAll(ctx context.Context, e *emitter.Emitter, w workload) error {
	for i := range w.count {
		if e.Emit(w.event(i)); (i+1)%flushEvery == 0 {
			if err := e.Flush(ctx); err != nil {
				return err
			}
		}
	}
	return e.Flush(ctx)
}
