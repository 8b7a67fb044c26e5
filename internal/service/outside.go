package service

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// clusterWait is how long a stage waits for an outside NATS that starts at the same time.
const clusterWait = 30 * time.Second

func (c *Config) dialOutside(ctx context.Context) (*bus.Bus, error) {
	b, err := bus.Dial(ctx, c.NATSURL, bus.Trusting(c.NATSCA)...)
	if err != nil {
		return nil, fmt.Errorf("%w; check --nats-url and --nats-ca", err)
	}
	return b, nil
}

func (s *Service) joinOutside(ctx context.Context) (err error) {
	const needsService = "these stages need a credential from 'mcpx token create NAME --role service' in --nats-url"
	if s.Config.needsLog() && isOwners(s.Config.NATSURL) {
		return errors.New("the owner's credential cannot run a stage; " + needsService)
	}
	s.Endpoint.NATSURL, s.Endpoint.Outside = s.Config.NATSURL, true
	if s.Config.NATSCA != "" { // commands read it from other folders
		if s.Endpoint.CAFile, err = filepath.Abs(s.Config.NATSCA); err != nil {
			return err
		}
	}
	if s.Bus, err = s.Config.dialOutside(ctx); err != nil {
		return err
	}
	s.onClose(s.Bus.Close)
	for deadline := time.Now().Add(clusterWait); ; {
		attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
		err := s.Bus.EnsureStreams(attempt, s.Config.Replicas)
		cancel()
		switch forbidden := errors.Is(err, bus.ErrForbidden); {
		case forbidden && s.Config.needsLog():
			return fmt.Errorf("%w; %s", err, needsService)
		case forbidden:
			s.Endpoint.ProxyOnly = true
			return nil
		case err == nil:
			return nil
		}
		if !bus.Transient(err) || time.Now().After(deadline) || bus.Pause(ctx, 250*time.Millisecond) != nil {
			return fmt.Errorf("%w; check that JetStream is on at %s, and that it has a running node for each of --replicas", err, bus.Hosts(s.Config.NATSURL))
		}
		s.Bus.CheckNode()
	}
}

// isOwners knows the URL in another service's endpoint.json.
func isOwners(natsURL string) bool {
	address, err := url.Parse(natsURL)
	if err != nil {
		return false
	}
	password, _ := address.User.Password()
	return address.User.Username() == auth.OwnerName && strings.HasPrefix(password, auth.SecretPrefix)
}

func init() { register(part{name: "node check", stage: StageFixer, start: startNodeCheck}) }

// startNodeCheck is for the fixer, which only listens, and so meets no silence that would tell it to move.
func startNodeCheck(_ context.Context, s *Service) (task, error) {
	if !s.Endpoint.Outside {
		return nil, nil
	}
	var received uint64
	return every(15*time.Second, func(context.Context) error {
		if s.Bus.Conn().Stats().InMsgs == received {
			s.Bus.CheckNode()
		}
		received = s.Bus.Conn().Stats().InMsgs
		return nil
	}), nil
}

// keepsCopy is true of the folder of a projector that reads an outside log.
func keepsCopy(dir datadir.Dir) bool {
	_, noDatabase := os.Stat(dir.Database())
	_, noLog := os.Stat(dir.Log())
	return noDatabase == nil && noLog != nil
}

// OpenLog reaches the log that a service on dir uses, also an outside one. Call done afterwards.
func OpenLog(ctx context.Context, dir datadir.Dir) (b *bus.Bus, done func(), err error) {
	config, err := folderConfig(dir)
	if err != nil {
		return nil, nil, err
	}
	if config.NATSURL != "" {
		if b, err = config.dialOutside(ctx); err != nil {
			return nil, nil, err
		}
		return b, b.Close, nil
	}
	pipeline, err := Open(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	return pipeline.Bus, pipeline.Close, nil
}
