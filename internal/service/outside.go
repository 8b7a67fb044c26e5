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

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// clusterWait is how long a stage waits for an outside NATS that starts at the same time.
const clusterWait = 30 * time.Second

func (c *Config) dialOutside(ctx context.Context) (*bus.Bus, error) {
	b, err := bus.Dial(ctx, c.NATSURL, bus.Trusting(c.NATSCA)...)
	if errors.Is(err, nats.ErrNoServers) {
		err = fmt.Errorf("%w; check --nats-url", err)
	}
	return b, err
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

func init() {
	register(part{name: "node check", stage: StageFixer, start: startNodeCheck})
	register(part{name: "connection", start: startConnectionLog})
}

// startConnectionLog tells of an outside NATS that is lost: a stage that only listens would sit there in silence.
func startConnectionLog(_ context.Context, s *Service) (task, error) {
	if !s.Endpoint.Outside {
		return nil, nil
	}
	const connected = "connected"
	told := connected
	return every(500*time.Millisecond, func(context.Context) error {
		conn, state := s.Bus.Conn(), connected
		if !conn.IsConnected() {
			state = "NATS is out of reach; trying again"
			if errors.Is(conn.LastError(), nats.ErrAuthorization) || told == credentialRefused {
				state = credentialRefused
			}
		}
		switch state {
		case told:
		case connected:
			s.Log.Info("NATS is back", "node", conn.ConnectedAddr())
		default:
			s.Log.Warn(state, "nodes", bus.Hosts(s.Config.NATSURL))
		}
		told = state
		return nil
	}), nil
}

const credentialRefused = "NATS refuses the credential; if its token was revoked, restart with a new one in --nats-url"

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

// UsesOutside reports whether a service on dir runs, or is set to run, against an outside NATS.
func UsesOutside(dir datadir.Dir) bool {
	config, _ := FolderConfig(dir) // bad settings are for the service to refuse
	return config.NATSURL != ""
}

// OutsideLog connects to the outside log of a service on dir. It returns nil if the folder keeps
// its own log, as it also does beside a fleet whose log its credential may not read.
func OutsideLog(ctx context.Context, dir datadir.Dir) (*bus.Bus, error) {
	config, err := FolderConfig(dir)
	if err != nil || config.NATSURL == "" {
		return nil, err
	}
	b, err := config.dialOutside(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := b.Info(ctx, bus.EventStream); errors.Is(err, bus.ErrForbidden) {
		b.Close()
		return nil, nil
	}
	return b, nil
}
