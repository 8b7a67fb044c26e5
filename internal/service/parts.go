package service

import (
	"context"
	"errors"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
)

// part is one job of the service. Each is declared in a file of its own.
type part struct {
	name string
	// stage is the one that the part belongs to; with "" it always runs.
	stage string
	// embedded parts also run in the pipeline that a command starts for itself.
	embedded bool
	// start does what must be done before the service is ready. Its error stops
	// the service from starting. A nil task means that there is nothing more to do.
	start func(ctx context.Context, s *Service) (task, error)
}

// task runs until ctx ends. One that returns an error is run again after a pause.
type task func(ctx context.Context) error

var parts []part

func register(p part) { parts = append(parts, p) }

func (s *Service) startParts(ctx context.Context) error {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.stopTasks = cancel
	tasks := map[string]task{}
	for _, p := range parts {
		if s.Embedded && !p.embedded || p.stage != "" && !s.Config.Runs(p.stage) {
			continue
		}
		run, err := p.start(running, s)
		if err != nil {
			return err
		}
		if run != nil {
			tasks[p.name] = run
		}
	}
	for name, run := range tasks {
		s.tasks.Go(func() { s.supervise(running, name, run) })
	}
	return nil
}

func (s *Service) supervise(ctx context.Context, name string, run task) {
	const firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		started := time.Now()
		err := run(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		if time.Since(started) > longestPause {
			pause = firstPause
		}
		s.noteProblem(name, err)
		if bus.Pause(ctx, pause) != nil {
			return
		}
	}
}

// every makes a task that does work now and then at each interval.
func every(interval time.Duration, work task) task {
	return func(ctx context.Context) error {
		for {
			if err := work(ctx); err != nil {
				return err
			}
			if err := bus.Pause(ctx, interval); err != nil {
				return err
			}
		}
	}
}

// leased runs work in one process of a cluster at a time.
func (s *Service) leased(name string, work task) task {
	holder := bus.NewID()
	return func(ctx context.Context) error { return s.Bus.WithLease(ctx, name, holder, work) }
}

// problem is a part's latest failure.
type problem struct {
	text string
	at   time.Time
}

// problemLasts is how long a failure counts after it was last seen. A part that keeps failing renews it.
const problemLasts = 15 * time.Second

// noteProblem logs a failure, but not each time that it repeats.
func (s *Service) noteProblem(name string, err error) {
	now := problem{err.Error(), time.Now()}
	before, _ := s.problems.Swap(name, now)
	if last, ok := before.(problem); !ok || last.text != now.text || now.at.Sub(last.at) > problemLasts {
		s.Log.Warn("a part failed, and will try again", "part", name, "error", err)
	}
}

// failingParts lists the parts of this process that are failing.
func (p *Pipeline) failingParts() (failures []error) {
	p.problems.Range(func(name, value any) bool {
		if last := value.(problem); time.Since(last.at) < problemLasts {
			failures = append(failures, errors.New(name.(string)+": "+last.text))
		}
		return true
	})
	return failures
}
