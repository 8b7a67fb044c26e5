package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/probe"
	"github.com/mcpx-diag/mcpx/internal/wrappers"
)

const driftInterval = time.Second

// origin is the config entry that a session was started from.
type origin struct {
	dir datadir.Dir
	env clientconfig.Env
	// first holds the variables that the entry set when the client started the wrapper.
	first map[string]string

	mu sync.Mutex
	// bound is the entry as it was when the running command was taken from it.
	bound clientconfig.Entry
	// withdraw ends the announcement of bound, if there is one.
	withdraw func()
}

// announce lets the doctor and the fixer see what runs. They can do without, so an error is dropped.
func (o *origin) announce() {
	o.leave()
	o.mu.Lock()
	defer o.mu.Unlock()
	// Under another name than the entry's, no request for the entry would reach us.
	if o.bound.Wrapped == nil || o.bound.Wrapped.Server == o.bound.Name && cmp.Or(o.bound.Wrapped.Proxy, o.bound.Proxy) == o.bound.Proxy {
		o.withdraw, _ = wrappers.Announce(o.dir, o.bound)
	}
}

func (o *origin) leave() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.withdraw != nil {
		o.withdraw()
		o.withdraw = nil
	}
}

// findEntry returns nil for a wrapper that was started by hand, or by a client that mcpx does not know.
func findEntry(config Config) *origin {
	if config.Dir == "" {
		return nil
	}
	env, err := clientconfig.CurrentEnv(config.Dir)
	if err != nil {
		return nil
	}
	var best *origin
	consider := func(env clientconfig.Env, entry clientconfig.Entry) {
		if startsSession(entry, config) && (best == nil || likelihood(entry) > likelihood(best.bound)) {
			best = &origin{dir: config.Dir, env: env, first: entry.Env, bound: entry}
		}
	}
	files, _ := clientconfig.Discover(env, clientIn(config.Proxy)) // what cannot be read started nothing
	for _, file := range files {
		for _, entry := range file.Entries {
			consider(env, entry)
		}
	}
	if best != nil {
		return best
	}
	noted, _ := clientconfig.Noted(config.Dir)
	for _, place := range noted {
		if place.Server == config.Server {
			if _, entry, err := clientconfig.Find(config.Dir, env, place.Proxy, place.Server); err == nil {
				there := env
				there.WorkDir = place.WorkDir
				consider(there, entry)
			}
		}
	}
	return best
}

// clientIn is the client in a proxy's name, or empty.
func clientIn(proxy string) string {
	if parts := strings.Split(proxy, "/"); len(parts) > 1 && slices.Contains(clientconfig.Clients(), parts[1]) {
		return parts[1]
	}
	return ""
}

func startsSession(entry clientconfig.Entry, config Config) bool {
	if entry.Wrapped == nil || entry.Wrapped.Server != config.Server || entry.Wrapped.Proxy != config.Proxy {
		return false
	}
	launch := entry.Launch()
	return config.Proxy != "" || len(entry.NotChecked) > 0 || launch.Command == config.Command && slices.Equal(launch.Args, config.Args)
}

// likelihood ranks entries that hold the same command line.
func likelihood(entry clientconfig.Entry) (points int) {
	if entry.Disabled == "" {
		points += 4
	}
	if (entry.Client == "claude-code") == (os.Getenv("CLAUDECODE") != "") {
		points += 2
	}
	if entry.Project != "" {
		points++
	}
	return points
}

// stored reads the entry as it is now. The drift is empty if that is what runs.
func (o *origin) stored() (entry clientconfig.Entry, drift string, err error) {
	o.mu.Lock()
	bound := o.bound
	o.mu.Unlock()
	file, err := clientconfig.Load(o.env, bound.Path, bound.Client)
	if err != nil {
		return entry, "", err
	}
	if finding, broken := file.Fatal(); broken {
		return entry, "", errors.New(finding.String())
	}
	at := slices.IndexFunc(file.Entries, func(e clientconfig.Entry) bool { return e.Name == bound.Name && e.Project == bound.Project })
	if at < 0 {
		return entry, fmt.Sprintf("the entry has left %s, but its server still runs; restart the client", bound.Path), nil
	}
	if entry = file.Entries[at]; !wrappers.Same(entry, bound) {
		return entry, wrappers.Edited(bound), nil
	}
	return entry, "", nil
}

// watch compares the entry with what runs, each time that its file changes.
func (o *origin) watch(ctx context.Context, report *reporter) {
	o.mu.Lock()
	path := o.bound.Path
	o.mu.Unlock()
	var last os.FileInfo
	for tick := time.Tick(driftInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		now, err := os.Stat(path)
		if err != nil || last != nil && os.SameFile(now, last) && now.Size() == last.Size() && now.ModTime().Equal(last.ModTime()) {
			continue
		}
		last = now
		// A file that does not parse is being edited, or is the doctor's to report.
		if _, drift, err := o.stored(); err == nil {
			report.setDrift(drift)
		}
	}
}

// launch is how the edited entry would start. Our own environment is what the
// client made for the first entry, so only the variables that were edited change.
func (o *origin) launch(edited clientconfig.Entry) probe.Target {
	defer o.announce()
	o.mu.Lock()
	defer o.mu.Unlock()
	target := edited.Launch()
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return o.edits(edited, name) && !strings.EqualFold(name, "PATH")
	})
	for _, variable := range target.Env {
		name, _, _ := strings.Cut(variable, "=")
		if _, set := edited.Env[name]; set && o.edits(edited, name) {
			env = append(env, variable)
		}
	}
	if target.Env = env; edited.Dir == "" {
		target.Dir = ""
	}
	o.bound = edited
	return target
}

func (o *origin) edits(edited clientconfig.Entry, variable string) bool {
	before, was := o.first[variable]
	after, is := edited.Env[variable]
	return was != is || before != after
}

// lacksValues reports whether the edit refers to variables that only the client has.
func (o *origin) lacksValues(edited clientconfig.Entry) bool {
	return len(edited.NotChecked) > 0 || slices.ContainsFunc(edited.Variables(), func(v clientconfig.Variable) bool {
		return !v.Set && edited.Env[v.Name] != "" && o.edits(edited, v.Name)
	})
}
