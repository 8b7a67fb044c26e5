// Package service wires the stages to the log: for `mcpx serve`, and for a
// command that runs the same pipeline by itself for a moment.
package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/broker"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// Service is a pipeline whose stages run in this process.
type Service struct {
	*Pipeline
	Config Config
	Log    *slog.Logger
	// HTTP is the API's listener, with TLS if that is on. It is nil without that stage.
	HTTP net.Listener
	// Endpoint says how others reach the service.
	Endpoint datadir.Endpoint

	tls *tls.Config
	// broker is nil with an outside NATS.
	broker *broker.Broker
	tasks  sync.WaitGroup
	// forwardTo, if set, names the outside log that gets what a command adds to its own.
	forwardTo *Config
	// stopTasks is nil until the parts start.
	stopTasks context.CancelFunc
}

// A command waits up to lockWait for another to finish with the data folder, and looks each lockPoll.
const (
	lockWait = 30 * time.Second
	lockPoll = 20 * time.Millisecond
)

// Start starts `mcpx serve`, and returns once it is ready. Close stops it.
func Start(ctx context.Context, dir datadir.Dir, config Config, log *slog.Logger) (_ *Service, err error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	s := newService(dir, config, log)
	defer s.closeOn(&err)
	if config.NATSURL == "" {
		if err := s.lockFolder(ctx); err != nil {
			return nil, err
		}
		dir.RemoveEndpoint() // to a script that waits for the file, that of a killed service would say "ready"
	}
	if err := s.listen(); err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	// So that a database that had to be made anew is whole when others are told
	// to come. A long backlog must not keep publishers waiting, though.
	if s.broker != nil && config.Runs(StageClassifier) && config.Runs(StageProjector) {
		catchingUp, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_ = s.Settle(catchingUp)
	}
	return s, s.announce(ctx)
}

func newService(dir datadir.Dir, config Config, log *slog.Logger) *Service {
	s := &Service{Pipeline: &Pipeline{Dir: dir, Stages: config.Stages, Healing: config.Heal}, Config: config, Log: log}
	s.Endpoint = datadir.Endpoint{Stages: config.Stages, Healing: config.Heal}
	s.beforeClose = func() {
		if s.stopTasks != nil {
			s.stopTasks()
			s.tasks.Wait()
		}
	}
	return s
}

// lossLog is for trouble with stored data. A command's own pipeline tells of that, and of nothing else.
func (s *Service) lossLog() *slog.Logger {
	if s.Embedded {
		return slog.Default()
	}
	return s.Log
}

func (s *Service) lockFolder(ctx context.Context) error {
	return awaitLock(ctx, func() error {
		if s.Dir.Serving() {
			return fmt.Errorf("a service already runs on the data folder %s; stop it, or name another folder with --data", s.Dir)
		}
		return s.hold(s.Dir.TryLock())
	})
}

// awaitLock repeats attempt for as long as another process holds what it needs.
func awaitLock(ctx context.Context, attempt func() error) error {
	for deadline := time.Now().Add(lockWait); ; {
		err := attempt()
		if !errors.Is(err, datadir.ErrLocked) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w, and stayed so for %s; let that one finish, or name another folder with --data", err, lockWait)
		}
		if err := bus.Pause(ctx, lockPoll); err != nil {
			return err
		}
	}
}

func (s *Service) hold(lock *datadir.Lock, err error) error {
	if err == nil {
		s.onClose(lock.Release)
	}
	return err
}

func (s *Service) start(ctx context.Context) error {
	credentials, err := auth.Load(s.Dir)
	if err != nil {
		return err
	}
	s.Endpoint.Token = credentials.Owner
	if s.Config.NATSURL != "" {
		err = s.joinOutside(ctx)
	} else {
		err = s.embedNATS(ctx, credentials)
	}
	if err != nil {
		return err
	}
	if s.forwardTo != nil {
		if err := s.startForwarding(ctx, *s.forwardTo); err != nil {
			return err
		}
	}
	if err := s.openStore(); err != nil {
		return err
	}
	return s.startParts(ctx)
}

func (s *Service) embedNATS(ctx context.Context, credentials auth.Credentials) (err error) {
	s.broker, err = broker.Start(broker.Config{
		Store: s.Dir.Log(), Address: s.Config.NATS, Users: credentials.Users(), TLS: s.tls, SyncAlways: s.Config.Sync == "always",
	})
	if err != nil {
		return err
	}
	s.onClose(s.broker.Stop)
	address := url.URL{Scheme: "nats", Host: reachable(s.broker.Address()), User: url.UserPassword(auth.OwnerName, credentials.Owner)}
	if s.tls != nil {
		address.Scheme = "tls"
	}
	s.Endpoint.NATSURL = address.String()
	address.User = url.UserPassword(auth.ServiceName, credentials.Service)
	if s.Bus, err = bus.Dial(ctx, address.String(), bus.Pinning(s.Endpoint.CertSHA256)...); err != nil {
		return err
	}
	s.onClose(s.Bus.Close)
	if err := s.Bus.EnsureStreams(ctx, 1); err != nil {
		return err
	}
	if err := s.broker.ShortenCaches(); err != nil {
		s.Log.Warn("a flood will take more memory", "error", err)
	}
	// Whoever held a lease here has died with the last server.
	return s.Bus.BreakLeases(ctx)
}

// announce writes endpoint.json. Of several stages on one folder, the first
// answers for the file, and the one with the API has the last word in it.
func (s *Service) announce(ctx context.Context) error {
	if !s.Dir.Serving() {
		s.Dir.RemoveEndpoint()
		err := awaitLock(ctx, func() error {
			if s.Dir.Serving() {
				return nil
			}
			return s.hold(s.Dir.TryLockPart(datadir.ServeLock))
		})
		if err != nil {
			return err
		}
	}
	if _, err := s.Dir.Endpoint(); err == nil && s.HTTP == nil {
		return nil
	}
	stopTasks := s.beforeClose
	s.beforeClose = func() {
		if written, err := s.Dir.Endpoint(); err == nil && written.PID == os.Getpid() {
			s.Dir.RemoveEndpoint()
		}
		stopTasks()
	}
	return s.Dir.WriteEndpoint(s.Endpoint)
}
