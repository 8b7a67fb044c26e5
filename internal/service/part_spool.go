package service

import (
	"context"
	"time"

	"github.com/mcpx-diag/mcpx/internal/spool"
)

func init() { register(part{name: "spool", embedded: true, start: startSpool}) }

// startSpool takes in what local emitters, such as `mcpx wrap`, left while no service ran.
func startSpool(ctx context.Context, s *Service) (task, error) {
	drain := func(ctx context.Context) error {
		damaged, err := spool.Spool{Dir: s.Dir.Spool()}.Drain(ctx, s.Bus.PublishEncoded)
		if damaged > 0 {
			s.lossLog().Warn("lines of the spool were damaged, and are lost", "count", damaged)
		}
		return err
	}
	if !s.Embedded {
		return every(time.Second, drain), nil
	}
	// A command reads the outcome at once. A spool that cannot be drained keeps its events for the next.
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if err := drain(ctx); err != nil {
		s.noteProblem("spool", err)
	}
	return nil, nil
}
