package monitor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/schema"
)

// ErrExists is the error for adding a name that is taken.
var ErrExists = errors.New("there is already a connection of that name")

// Store is the monitored connections of a data folder. It is the only way to
// configure the monitor: a stdio connection is a command to run, so none may
// come from the network, and whoever may write this file can run commands anyway.
type Store struct {
	dir         datadir.Dir
	connections datadir.Record[map[string]Connection]
	// bound is the monitor's own note of what it runs, which only it writes.
	bound datadir.Record[map[string]binding]
}

// binding is a connection as the monitor runs it.
type binding struct {
	Fingerprint string                  `json:"fingerprint"`
	Detail      schema.ConnectionDetail `json:"detail"`
	// Code is the active failure's.
	Code schema.Code `json:"code,omitempty"`
	// Checked is zero until the first check has ended.
	Checked time.Time `json:"checked,omitzero"`
}

// OpenStore reads and writes nothing yet.
func OpenStore(dir datadir.Dir) Store {
	return Store{
		dir:         dir,
		connections: datadir.Record[map[string]Connection]{Path: dir.Private("connections.json"), Version: 1},
		bound:       datadir.Record[map[string]binding]{Path: dir.Path("monitor.json"), Version: 1},
	}
}

// Add stores a connection, in place of one of that name only if replace is set.
func (s Store) Add(name string, c Connection, replace bool) error {
	if err := schema.CheckName(name); err != nil {
		return fmt.Errorf("bad connection name: %w", err)
	}
	if err := c.check(); err != nil {
		return err
	}
	if err := s.dir.Create(); err != nil {
		return err
	}
	_, err := s.connections.Update(func(all *map[string]Connection) error {
		if _, taken := (*all)[name]; taken && !replace {
			return ErrExists
		}
		if *all == nil {
			*all = map[string]Connection{}
		}
		(*all)[name] = c
		return nil
	})
	return err
}

// Remove deletes a connection.
func (s Store) Remove(name string) error {
	if err := s.dir.Create(); err != nil {
		return err
	}
	_, err := s.connections.Update(func(all *map[string]Connection) error {
		if _, found := (*all)[name]; !found {
			return fmt.Errorf("there is no connection named %q; 'mcpx connections list' shows them", name)
		}
		delete(*all, name)
		return nil
	})
	return err
}

// The states of a Row.
const (
	StateReachable   = "reachable"
	StateUnreachable = "unreachable"
	// StatePending is a connection whose first check has not ended.
	StatePending = "pending"
	// StateIdle is a connection that no service monitors now.
	StateIdle = "not_monitored"
)

// Row is a stored connection, with what the monitor last saw of it.
type Row struct {
	schema.ConnectionDetail
	Transport string      `json:"transport"`
	Target    string      `json:"target"`
	State     string      `json:"state"`
	Code      schema.Code `json:"code,omitempty"`
}

// List returns the connections by name.
func (s Store) List() ([]Row, error) {
	stored, err := s.connections.Load()
	if err != nil {
		return nil, err
	}
	bound, err := s.bound.Load()
	if err != nil {
		return nil, err
	}
	running, rows := s.Monitored(), []Row{}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		c, b := stored[name], bound[name]
		row := Row{ConnectionDetail: unchecked(name, c), Transport: c.transport(), Target: schema.Redact(c.shown()), State: StatePending}
		if b.Fingerprint == c.fingerprint() && b.Detail.Health != nil {
			row.ConnectionDetail, row.Code = b.Detail, b.Code
		} else {
			b = binding{}
		}
		switch {
		case !running:
			row.State, row.Health.Reachable = StateIdle, false
		case row.Health.Reachable:
			row.State = StateReachable
		case !b.Checked.IsZero():
			row.State = StateUnreachable
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func unchecked(name string, c Connection) schema.ConnectionDetail {
	return schema.ConnectionDetail{Name: name, Description: schema.Redact(c.Description), Health: &schema.ConnectionHealth{}}
}

// monitorLock is held by the running monitor.
func (s Store) monitorLock() string { return s.dir.Path("monitor.lock") }

// Monitored reports whether a monitor runs on the folder.
func (s Store) Monitored() bool {
	lock := flock.New(s.monitorLock(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Await returns once the running monitor has checked a stored connection, or
// dropped a removed one. It returns at once if none runs, and when ctx ends.
func (s Store) Await(ctx context.Context, name string) {
	for tick := time.Tick(25 * time.Millisecond); s.Monitored(); {
		stored, storedErr := s.connections.Load()
		bound, boundErr := s.bound.Load()
		c, wanted := stored[name]
		b, runs := bound[name]
		if storedErr != nil || boundErr != nil || !wanted && !runs || b.Fingerprint == c.fingerprint() && !b.Checked.IsZero() {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
