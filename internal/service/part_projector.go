package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/projector"
)

func init() { register(part{name: StageProjector, embedded: true, start: startProjector}) }

// startProjector also runs for the API, which needs a copy to read. Where two
// processes share a folder, one writes it and the other stands by.
func startProjector(ctx context.Context, s *Service) (task, error) {
	if !slices.ContainsFunc([]string{StageProjector, StageAPI}, s.Config.Runs) {
		return nil, nil
	}
	var running *projector.Projector
	open := func() error {
		lock, err := s.Dir.TryLockPart(datadir.ProjectorPart)
		if err != nil {
			return err
		}
		if running, err = projector.Open(ctx, s.Dir.Database(), s.Bus, projector.Options{Log: s.lossLog()}); err != nil {
			lock.Release()
			return err
		}
		s.onClose(func() {
			defer lock.Release()
			if err := running.Close(); err != nil {
				s.Log.Warn("the projector did not close cleanly", "error", err)
			}
		})
		return nil
	}
	if s.broker != nil {
		if err := awaitLock(ctx, open); err != nil {
			return nil, err
		}
	} else if err := open(); err != nil && !errors.Is(err, datadir.ErrLocked) && !bus.Transient(err) {
		return nil, err
	}
	return func(ctx context.Context) error {
		for running == nil {
			if err := bus.Pause(ctx, 250*time.Millisecond); err != nil {
				return err
			}
			if err := open(); err != nil && !errors.Is(err, datadir.ErrLocked) {
				return err
			}
		}
		return s.project(ctx, running)
	}, nil
}

func (s *Service) project(ctx context.Context, running *projector.Projector) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return running.Run(ctx) })
	group.Go(func() error {
		for bus.Pause(ctx, time.Second) == nil {
			if err := running.Problem(); err != nil {
				s.problems.Store(StageProjector, problem{err.Error(), time.Now()}) // it has logged it itself
			}
		}
		return nil
	})
	return group.Wait()
}
