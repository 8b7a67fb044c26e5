package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

const idleMemoryMB, floodMemoryMB = 40, 300

// flood takes the figures that need a large store.
func (b *bench) flood(ctx context.Context) error {
	w := b.workload(b.floodEvents)
	bodies := w.bodies(perRequest, asEvent)
	tenth, err := b.inTurn(b.httpRate(ctx, b.workload(w.count/10), new(uint64)))
	if err != nil {
		return err
	}
	const doctorRuns = 3 // each adds an event
	return b.withService(ctx, w.count+doctorRuns, func(s *service) error {
		if err := bus.Pause(ctx, 2*time.Second); err != nil {
			return err
		}
		b.memory("Memory of serve, idle", s.resident(), idleMemoryMB)
		memory := s.watchMemory(ctx)
		ingest, err := s.clock(w.count, func() error { return s.post(ctx, bodies, w.count) })
		peak := memory()
		if err = errors.Join(err, s.checkHolds(ctx, w.count)); err != nil {
			return err
		}
		b.compare(fmt.Sprintf("Until queryable, a flood of %d", w.count), ingest, fmt.Sprintf("%d events", w.count/10), tenth[0], 0.8)
		b.memory("  memory, at the most", peak, floodMemoryMB)
		if err := b.diskUse(ctx, s, w); err != nil {
			return err
		}
		if err := b.reports(ctx, s.home); err != nil {
			return err
		}
		s.stop()
		if err := b.rebuild(ctx, s.home, ingest); err != nil {
			return err
		}
		return b.coldDoctor(ctx, s.home, doctorRuns)
	})
}

// diskUse counts the whole data folder of the running service, once SQLite's journal is moved.
func (b *bench) diskUse(ctx context.Context, s *service, w workload) error {
	err := s.await(ctx, "an empty journal", func() bool {
		journal, err := os.Stat(s.data.Database() + "-wal")
		return err != nil || journal.Size() == 0
	})
	if err != nil {
		return err
	}
	total, log := bytesUnder(string(s.data))/float64(w.count), bytesUnder(s.data.Log())/float64(w.count)
	ratio := total / w.bytesEach()
	b.note("  disk for an event, log + SQLite", fmt.Sprintf("%.0f + %.0f bytes", log, total-log))
	b.judge("  times the event's own size", fmt.Sprintf("%.2f", ratio), "<= 2.0", ratio <= 2)
	return nil
}

func bytesUnder(folder string) (total float64) {
	_ = filepath.Walk(folder, func(_ string, file fs.FileInfo, err error) error {
		if err == nil && !file.IsDir() { // the service replaces files as it goes
			total += float64(file.Size())
		}
		return nil
	})
	return total
}

func (b *bench) reports(ctx context.Context, h home) error {
	for _, report := range []string{"servers", "events", "codes", "incidents"} {
		took, err := medianTime(9, func() (time.Duration, error) { return h.time(ctx, b.program("mcpx-report"), report) })
		if err != nil {
			return err
		}
		b.within("  mcpx-report "+report, took, 50*time.Millisecond)
	}
	return nil
}

// rebuild runs with no service, so its time includes opening the log.
func (b *bench) rebuild(ctx context.Context, h home, ingest rate) error {
	command := h.command(ctx, b.program("mcpx"), "rebuild")
	started := time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("mcpx rebuild: %w\n%s", err, output)
	}
	took := rate{events: ingest.events, wall: time.Since(started), server: command.ProcessState.UserTime() + command.ProcessState.SystemTime()}
	b.judge("  mcpx rebuild", took.String(), fmt.Sprintf(">= %.0f/s", ingest.perSecond()), took.wall <= ingest.wall)
	return nil
}

// coldDoctor runs with no service, so each run opens the log and the database.
func (b *bench) coldDoctor(ctx context.Context, h home, runs int) error {
	config, _ := json.Marshal(map[string]any{"mcpServers": map[string]any{"healthy": map[string]string{"command": b.program("fakemcp")}}})
	if err := os.WriteFile(h.path(".claude.json"), config, 0o600); err != nil {
		return err
	}
	took, err := medianTime(runs, func() (time.Duration, error) { return h.time(ctx, b.program("mcpx"), "doctor") })
	if err == nil {
		b.within("  a cold mcpx doctor", took, time.Second)
	}
	return err
}

func medianTime(runs int, run func() (time.Duration, error)) (_ time.Duration, err error) {
	times := make([]time.Duration, runs)
	for i := range times {
		if times[i], err = run(); err != nil {
			return 0, err
		}
	}
	return percentile(times, 50), nil
}
