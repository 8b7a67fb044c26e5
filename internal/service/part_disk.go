package service

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

func init() { register(part{name: "disk", embedded: true, start: startDiskGuard}) }

const (
	// diskReserve is the room at which the log stops taking events, so that the
	// stages can finish those that it has. A small disk keeps a quarter.
	diskReserve = 128 << 20
	// ballastBytes are set aside and freed when the disk is full, since telling
	// NATS to refuse events is itself a write.
	ballastBytes = 256 << 10
)

// diskGuard stops the embedded log before its disk is full. Left to itself, NATS
// would answer no publisher from then on, even once there is room.
type diskGuard struct {
	*Service
	refusing bool
}

func startDiskGuard(ctx context.Context, s *Service) (task, error) {
	if s.broker == nil {
		return nil, nil
	}
	info, err := s.Bus.Info(ctx, bus.RawStream)
	if err != nil {
		return nil, err
	}
	guard := &diskGuard{Service: s, refusing: info.Refusing}
	if !s.Embedded {
		guard.setBallast()
	}
	return every(100*time.Millisecond, guard.check), guard.check(ctx)
}

func (g *diskGuard) check(ctx context.Context) error {
	usage, err := disk.UsageWithContext(ctx, string(g.Dir))
	if err != nil || usage.Total == 0 {
		return nil //nolint:nilerr // a file system that does not tell its room cannot be guarded
	}
	reserve := min(diskReserve, usage.Total/4)
	if g.refusing {
		reserve += reserve / 8 // so that it does not flap at the edge
	}
	full := usage.Free < reserve
	if wedged := g.broker.Wedged(); wedged != nil && !full {
		g.Log.Warn("restarting NATS, which could not write", "error", wedged)
		if err := g.broker.Restart(); err != nil {
			return err
		}
		g.refusing = true // unknown after a failed write, so it is set anew
	}
	if full == g.refusing {
		return nil
	}
	if full {
		_ = os.Remove(g.ballast()) // it may be gone already
	}
	if err := g.Bus.SetRefusing(ctx, full); err != nil {
		return fmt.Errorf("%d bytes are free: %w", usage.Free, err)
	}
	if g.refusing = full; full {
		g.Log.Warn("the disk is nearly full: events are refused, and emitters spool them", "free_bytes", usage.Free)
	} else {
		g.Log.Info("there is room again: events are taken")
		g.setBallast()
	}
	return nil
}

func (g *diskGuard) ballast() string { return g.Dir.Path("ballast") }

func (g *diskGuard) setBallast() {
	_ = os.WriteFile(g.ballast(), make([]byte, ballastBytes), 0o600) // without it, publishers get time-outs in place of the error
}
