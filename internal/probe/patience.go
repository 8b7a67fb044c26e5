package probe

import (
	"cmp"
	"context"
	"crypto/sha512"
	"encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/cmdname"
)

// activity is what a package runner is doing.
type activity int

const (
	idle activity = iota
	fetching
	// unpacking is npx writing its cache entry, which stays broken if it is ended now.
	unpacking
)

const (
	watchInterval = 250 * time.Millisecond
	unpackTimeout = time.Minute
)

// watch returns a context that ends when the server has had its time to
// start. The time of a download does not count, nor does that in which other
// processes, such as our other probes, keep it from the processors.
func (c *stdioConn) watch(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		clock := startClock{conn: c, began: time.Now(), deadline: time.Now().Add(c.target.Timeout)}
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(min(watchInterval, time.Until(clock.deadline))):
			}
			if clock.expired() {
				cancel(errTimeout)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

type startClock struct {
	conn            *stdioConn
	began, deadline time.Time
	sampled         time.Time
	queued          time.Duration
}

func (k *startClock) expired() bool {
	t, now := k.conn.target, time.Now()
	if doing := k.conn.downloading(); doing != idle {
		limit := t.InstallTimeout
		if doing == unpacking {
			limit = max(limit, unpackTimeout)
		}
		k.extend(now.Add(t.Timeout), limit)
		if now.Sub(k.began) >= t.Timeout && now.Before(k.deadline) && !k.conn.installing.Swap(true) && t.OnInstall != nil {
			t.OnInstall()
		}
	} else if k.deadline.Sub(now) <= 3*watchInterval && k.starved(now) {
		k.extend(now.Add(3*watchInterval), 4*t.Timeout)
	}
	return !now.Before(k.deadline)
}

func (k *startClock) extend(deadline time.Time, limit time.Duration) {
	if latest := k.began.Add(limit); deadline.After(latest) {
		deadline = latest
	}
	if deadline.After(k.deadline) {
		k.deadline = deadline
	}
}

// starved is true if the server spent most of the time since the last call waiting for a processor.
func (k *startClock) starved(now time.Time) bool {
	before, since := k.queued, k.sampled
	k.queued, k.sampled = k.conn.tree.Queued(), now
	return !since.IsZero() && k.queued-before > now.Sub(since)/2
}

var (
	runners  = []string{"npx", "npm", "pnpm", "pnpx", "yarn", "bunx", "bun", "deno", "uvx", "uv", "pipx", "docker", "podman", "go"}
	progress = regexp.MustCompile(`(?i)will be installed|^\W*(go: )?(download(ing|ed)?|resolv(ing|ed)|building|installing|progress:)\s|` +
		`unable to find image|: (pulling|waiting|verifying checksum|download complete|pull complete)`)
)

func (c *stdioConn) downloading() activity {
	words := append([]string{c.target.Command}, c.target.Args...)
	if cmdname.Of(words[0]) == "cmd" && len(words) > 2 {
		words = words[2:]
	}
	if !slices.Contains(runners, cmdname.Of(words[0])) {
		return idle
	}
	// npx says nothing while it works, nor when it is done; its cache tells.
	if entry := c.target.npxEntry(words); entry != "" && exists(entry) {
		if exists(filepath.Join(entry, "concurrency.lock")) || !exists(filepath.Join(entry, "node_modules", ".package-lock.json")) {
			return unpacking
		}
		return idle
	}
	said := c.stderr.String()
	if progress.MatchString(said[strings.LastIndexAny(said, "\r\n")+1:]) {
		return fetching
	}
	return idle
}

// npxEntry is the folder in which npx installs the packages of that command line.
func (t Target) npxEntry(words []string) string {
	packages := npxPackages(words[1:])
	if cmdname.Of(words[0]) != "npx" || len(packages) == 0 {
		return ""
	}
	cache := filepath.Join(getenv(t.Env, "HOME"), ".npm")
	if onWindows {
		cache = filepath.Join(getenv(t.Env, "LOCALAPPDATA"), "npm-cache")
	}
	cache = cmp.Or(getenv(t.Env, "npm_config_cache"), getenv(t.Env, "NPM_CONFIG_CACHE"), cache)
	slices.Sort(packages)
	sum := sha512.Sum512([]byte(strings.Join(packages, "\n")))
	return filepath.Join(cache, "_npx", hex.EncodeToString(sum[:8]))
}

func npxPackages(args []string) (packages []string) {
	for i := 0; i < len(args); i++ {
		switch name, joined := strings.CutPrefix(args[i], "--package="); {
		case joined:
			packages = append(packages, name)
		case (name == "-p" || name == "--package") && i+1 < len(args):
			i++
			packages = append(packages, args[i])
		case strings.HasPrefix(name, "-"):
		case packages == nil:
			return []string{name}
		default:
			return packages
		}
	}
	return packages
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
