package service

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
)

func init() { register(part{name: "credentials", start: startCredentials}) }

// startCredentials keeps the embedded server's users equal to the folder's tokens.
func startCredentials(_ context.Context, s *Service) (task, error) {
	if s.broker == nil {
		return nil, nil
	}
	var mu sync.Mutex
	applied := s.broker.Users()
	reload := func(context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		credentials, err := auth.Load(s.Dir)
		if err != nil || reflect.DeepEqual(credentials.Users(), applied) {
			return err
		}
		if err = s.broker.SetUsers(credentials.Users()); err == nil {
			applied = credentials.Users()
		}
		return err
	}
	_, err := s.Bus.Conn().Subscribe(auth.ReloadSubject, func(request *nats.Msg) {
		var problem []byte
		if err := reload(context.Background()); err != nil {
			problem = []byte(err.Error())
		}
		_ = request.Respond(problem) // the asker times out
	})
	return every(2*time.Second, reload), err
}

// ReloadTokens returns once the service on dir, if it runs NATS, knows the tokens as they are now.
func ReloadTokens(ctx context.Context, dir datadir.Dir) error {
	if endpoint, err := dir.Endpoint(); errors.Is(err, datadir.ErrNoService) || endpoint.Outside {
		return nil
	}
	b, err := bus.DialLocal(ctx, dir)
	if err != nil {
		return err
	}
	defer b.Close()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	reply, err := b.Conn().RequestWithContext(ctx, auth.ReloadSubject, nil)
	if err == nil && len(reply.Data) > 0 {
		err = errors.New(string(reply.Data))
	}
	if err != nil {
		return fmt.Errorf("the running service has not taken the change yet: %w", err)
	}
	return nil
}
