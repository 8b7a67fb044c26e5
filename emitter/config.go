package emitter

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/schema"
)

// Config sets up an Emitter. Its zero value reports, under this machine's
// name, to the `mcpx serve` of the current user.
type Config struct {
	// Proxy is the name to report under. The default is this machine's.
	Proxy string
	// URL is a NATS URL with its credentials, or several with commas between.
	// The default is $MCPX_NATS_URL, and without that the service that runs on
	// DataDir, now or later.
	URL string
	// DataDir is mcpx's data folder. The default is $MCPX_DATA, else the user's state folder.
	DataDir string
	// SpoolDir holds events while NATS is away. The default is inside DataDir.
	SpoolDir string
	// MaxSpoolBytes bounds the spool; the oldest events make room. The default is 64 MiB.
	MaxSpoolBytes int64
	// Heartbeat is the time between two signs of life. The default is 10 s.
	// When three are missed, the proxy is shown as stale.
	Heartbeat time.Duration
	// NoHeartbeat is for a short-lived program.
	NoHeartbeat bool
	// Logger hears of dropped events and refused credentials. The default is slog's.
	Logger *slog.Logger
	// NATSOptions go on top of the emitter's own, for TLS or another way to sign in.
	NATSOptions []nats.Option
}

// complete fills in the defaults. It needs the data folder only for those that lie there.
func (c *Config) complete() (datadir.Dir, error) {
	c.URL = bus.RemoteURL(c.URL)
	dir, err := datadir.Resolve(c.DataDir)
	if err != nil && (c.URL == "" || c.SpoolDir == "" || c.Proxy == "") {
		return "", fmt.Errorf("%w; or set DataDir in the emitter's Config", err)
	}
	if c.Proxy == "" {
		if c.Proxy, err = dir.Machine(); err != nil {
			return "", err
		}
	}
	if err := schema.CheckName(c.Proxy); err != nil {
		return "", fmt.Errorf("bad proxy name: %w", err)
	}
	switch {
	case c.SpoolDir != "":
	case c.URL == "":
		c.SpoolDir = dir.Spool()
	default:
		// The local service drains the local spool, and must not take what is meant for another log.
		target := sha256.Sum256([]byte(bus.Hosts(c.URL) + " " + c.Proxy))
		c.SpoolDir = dir.Path("spool-remote", fmt.Sprintf("%x", target[:8]))
	}
	if c.Heartbeat <= 0 {
		c.Heartbeat = 10 * time.Second
	}
	if c.Logger == nil {
		c.Logger = slog.Default()
	}
	return dir, nil
}
