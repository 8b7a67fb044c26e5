package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/notify"
	"github.com/mcpx-diag/mcpx/internal/settings"
	"github.com/mcpx-diag/mcpx/projector"
)

// Pipeline is a command's access to the log and to what the stages made of it.
type Pipeline struct {
	Dir   datadir.Dir
	Bus   *bus.Bus
	Store *projector.Store
	// Embedded is true if no service ran, so that the command runs the stages itself.
	Embedded bool
	// Stages and Healing say what the process with the stages does.
	Stages  []string
	Healing bool

	problems    sync.Map // part's name → problem
	webhooks    atomic.Pointer[[]*notify.Sender]
	beforeClose func()
	closers     []func()
	closeOnce   sync.Once
}

// Open uses the service that runs on dir. Without one it starts the same
// pipeline embedded, and holds the folder's lock until Close. So it does beside
// a service with an outside NATS and no projector; Close then sends the new events there.
func Open(ctx context.Context, dir datadir.Dir) (pipeline *Pipeline, err error) {
	err = awaitLock(ctx, func() error {
		endpoint, err := dir.Endpoint()
		switch {
		case err == nil && (!endpoint.Outside || dir.Held(datadir.ProjectorPart)):
			if pipeline, err = attach(ctx, dir, endpoint); err != nil && hasEnded(ctx, dir, endpoint) {
				err = datadir.ErrLocked
			}
		case err == nil || errors.Is(err, datadir.ErrNoService):
			pipeline, err = embed(ctx, dir)
		}
		return err
	})
	return pipeline, err
}

// hasEnded waits a moment for it: a killed service closes its connections before it loses its lock.
func hasEnded(ctx context.Context, dir datadir.Dir, service datadir.Endpoint) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for bus.Pause(ctx, lockPoll) == nil {
		if now, _ := dir.Endpoint(); now.PID != service.PID {
			return true
		}
	}
	return false
}

func attach(ctx context.Context, dir datadir.Dir, endpoint datadir.Endpoint) (_ *Pipeline, err error) {
	p := &Pipeline{Dir: dir, Stages: endpoint.Stages, Healing: endpoint.Healing}
	defer p.closeOn(&err)
	if p.Bus, err = bus.DialLocal(ctx, dir); err != nil {
		return nil, err
	}
	p.onClose(p.Bus.Close)
	return p, p.openStore()
}

// FolderConfig is what a service on dir would be started with, and the NATS of one that runs.
func FolderConfig(dir datadir.Dir) (config Config, err error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.Flags(flags)
	err = ApplySettings(flags, dir, "")
	if endpoint, none := dir.Endpoint(); none == nil {
		if config.NATSURL, config.NATSCA = "", ""; endpoint.Outside {
			config.NATSURL, config.NATSCA = endpoint.NATSURL, endpoint.CAFile
		}
	}
	return config, err
}

func embed(ctx context.Context, dir datadir.Dir) (_ *Pipeline, err error) {
	// The team's rules and the choice of --sync hold with or without a service.
	configured, err := FolderConfig(dir)
	if err != nil {
		return nil, err
	}
	config := configured
	config.NATS, config.NATSURL, config.Stages, config.Heal = "127.0.0.1:0", "", allStages, false
	if configured.NATSURL != "" && keepsCopy(dir) { // a log of our own would replace that copy
		config.NATSURL, config.Stages = configured.NATSURL, []string{StageProjector}
	}

	s := newService(dir, config, slog.New(slog.DiscardHandler))
	s.Embedded = true
	if config.NATSURL != configured.NATSURL {
		s.forwardTo = &configured
	}
	defer s.closeOn(&err)
	if err := s.hold(dir.TryLock()); err != nil {
		return nil, err
	}
	return s.Pipeline, s.start(ctx)
}

// ApplySettings fills in the flags of Config that the command line left out.
// The file is the one named, else $MCPX_CONFIG, else the data folder's config.toml if there is one.
func ApplySettings(flags *pflag.FlagSet, dir datadir.Dir, file string) error {
	file = cmp.Or(file, os.Getenv("MCPX_CONFIG"))
	if err := dir.Create(); err != nil {
		return err
	}
	return settings.Apply(flags, cmp.Or(file, dir.Config()), file != "")
}

func (p *Pipeline) openStore() (err error) {
	if p.Store, err = projector.OpenStore(p.Dir.Database()); err == nil {
		p.onClose(func() { _ = p.Store.Close() })
	}
	return err
}

func (p *Pipeline) onClose(closer func()) { p.closers = append(p.closers, closer) }

func (p *Pipeline) closeOn(err *error) {
	if *err != nil {
		p.Close()
	}
}

// Close stops what runs in this process, waits for it, and frees the data folder.
func (p *Pipeline) Close() {
	p.closeOnce.Do(func() {
		if p.beforeClose != nil {
			p.beforeClose()
		}
		for _, closer := range slices.Backward(p.closers) {
			closer()
		}
	})
}

const (
	// stallLimit is how long Settle waits for a stage that gets nowhere.
	stallLimit = 30 * time.Second
	// restartLimit is how long it waits for a service that has ended to come back.
	restartLimit = 5 * time.Second
)

// Settle returns once all that the log holds now is classified and projected.
func (p *Pipeline) Settle(ctx context.Context) error {
	err := p.catchUp(ctx, StageClassifier, bus.RawStream, func() (uint64, error) {
		progress, err := p.Bus.Progress(ctx, bus.RawStream, bus.ClassifierConsumer)
		// Not Lag: NATS counts a message as pending only some time after it has stored it.
		return progress.Done, err
	})
	if err != nil {
		return err
	}
	return p.catchUp(ctx, StageProjector, bus.EventStream, func() (uint64, error) { return p.Store.Position(ctx) })
}

func (p *Pipeline) catchUp(ctx context.Context, stage, stream string, position func() (uint64, error)) error {
	var goal *bus.StreamInfo
	var best uint64
	for moved, pause := time.Now(), time.Millisecond; ; pause = min(pause*3/2, 20*time.Millisecond) {
		if goal == nil {
			switch info, err := p.Bus.Info(ctx, stream); {
			case err == nil:
				goal = &info
			case p.Bus.Conn().IsConnected() && !bus.Transient(err):
				return err
			}
		}
		reached, err := position()
		if goal != nil && (goal.Messages == 0 || err == nil && reached >= goal.LastSeq) {
			return nil
		}
		if reached > best {
			best, moved = reached, time.Now()
		}
		switch still := time.Since(moved); {
		case still > restartLimit && !p.Embedded && !p.Bus.Conn().IsConnected() && !p.Dir.Serving():
			return errors.New("the events are stored, but the service has ended; the next command or 'mcpx serve' takes them in")
		case still > stallLimit:
			stalled := fmt.Errorf("the events are stored, but the %s has not moved for %s; see 'mcpx status'", stage, stallLimit)
			return errors.Join(append(p.failingParts(), err, stalled)...)
		}
		if err := bus.Pause(ctx, pause); err != nil {
			return err
		}
	}
}
