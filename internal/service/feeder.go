package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/spool"
	"github.com/mcpx-diag/mcpx/schema"
)

// longestHold is how long a Feeder keeps the data folder from other commands.
const longestHold = 10 * time.Second

// Feeder publishes for a command whose input may last for long. It opens the
// pipeline only while there is something to publish.
type Feeder struct {
	Dir datadir.Dir
	// NATSURL, or else $MCPX_NATS_URL, names a log elsewhere.
	NATSURL string

	bus      *bus.Bus
	pipeline *Pipeline // nil if the stages run out of our sight
	opened   time.Time
}

// Publish returns once the events and rejections are stored. If the local log
// cannot take the events, it leaves them in the spool and says so in its error.
func (f *Feeder) Publish(ctx context.Context, events []schema.Event, rejections []bus.Outgoing) error {
	if err := f.takeTurns(ctx); err != nil {
		return err
	}
	if err := f.open(ctx); err != nil {
		return err
	}
	encoded := bus.Encode(events)
	err := f.outlastService(ctx, func() error { return f.bus.PublishEncoded(ctx, encoded) })
	if err == nil {
		return f.bus.PublishAll(ctx, rejections)
	}
	if bus.RemoteURL(f.NATSURL) == "" && !errors.Is(err, bus.ErrForbidden) {
		if dropped, spoolErr := (spool.Spool{Dir: f.Dir.Spool()}).Add(encoded); spoolErr == nil && dropped == 0 {
			return fmt.Errorf("%w (%w)", err, ErrSpooled)
		}
	}
	return err
}

// takeTurns frees the data folder now and then, for long enough that a command that waits for it gets it.
func (f *Feeder) takeTurns(ctx context.Context) error {
	if time.Since(f.opened) < longestHold {
		return nil
	}
	held := f.pipeline != nil && f.pipeline.Embedded
	if err := f.Rest(ctx); err != nil || !held {
		return err
	}
	return bus.Pause(ctx, 5*lockPoll)
}

// ErrSpooled marks an error after which the events are safe all the same.
var ErrSpooled = errors.New("the events wait in the spool, and will arrive by themselves")

func (f *Feeder) open(ctx context.Context) (err error) {
	if f.bus != nil {
		return nil
	}
	f.opened = time.Now()
	endpoint, _ := f.Dir.Endpoint()
	partial := endpoint.PID != 0 && (!slices.Contains(endpoint.Stages, StageClassifier) || !slices.Contains(endpoint.Stages, StageProjector))
	if partial || bus.RemoteURL(f.NATSURL) != "" {
		f.bus, err = bus.Connect(ctx, f.NATSURL, f.Dir)
		return err
	}
	pipeline, err := Open(ctx, f.Dir)
	if err == nil {
		f.bus, f.pipeline = pipeline.Bus, pipeline
	}
	return err
}

// Rest waits until what was published is projected, and lets go of the pipeline.
func (f *Feeder) Rest(ctx context.Context) error {
	defer f.Close()
	return f.outlastService(ctx, func() error {
		if f.pipeline == nil {
			return nil
		}
		return f.pipeline.Settle(ctx)
	})
}

// outlastService does work once more, on a pipeline opened anew, if it failed because the service has ended.
func (f *Feeder) outlastService(ctx context.Context, work func() error) error {
	err := work()
	if err == nil || ctx.Err() != nil || f.pipeline == nil || f.pipeline.Embedded || f.bus.Conn().IsConnected() {
		return err
	}
	f.Close()
	if err := f.open(ctx); err != nil {
		return err
	}
	return work()
}

// Close lets go of the pipeline at once.
func (f *Feeder) Close() {
	if f.pipeline != nil {
		f.pipeline.Close()
	} else if f.bus != nil {
		f.bus.Close()
	}
	f.bus, f.pipeline = nil, nil
}
