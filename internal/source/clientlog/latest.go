package clientlog

import (
	"os"
	"slices"
	"time"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

// A log is read from this far before its end, and this many of a server's logs are.
const (
	latestBytes = 8 << 20
	latestFiles = 8
)

// Latest is the outcome of the client's last try of an entry, if its log shows one.
func Latest(env clientconfig.Env, entry clientconfig.Entry) (latest Outcome, found bool) {
	i := slices.IndexFunc(formats, func(f *format) bool { return f.client == entry.Client })
	if i < 0 || env.Home == "" {
		return Outcome{}, false
	}
	known := newConfigs(env, entry.Client)
	known.byFolder[env.WorkDir] = []identity{identityOf(entry)}
	connected, read := false, 0
	for _, file := range newestFirst(formats[i].files(env, &folders{}, entry.Name)) {
		outcome, ok := lastIn(formats[i], file, func(v verdict) bool {
			id := formats[i].identify(known, v.server, v.folder)
			return id.proxy == entry.Proxy && id.name == entry.Name
		})
		if !ok {
			continue
		}
		if !found || outcome.Time.After(latest.Time) {
			latest, found = outcome, true
		}
		// A short run, such as 'claude mcp list', may have ended while an earlier session goes on.
		connected = connected || outcome.Connected
		if read++; read == latestFiles || connected {
			break
		}
	}
	latest.Connected = latest.OK && connected
	latest.Message, latest.Stderr = clean(latest.Message, entry.Secrets), clean(latest.Stderr, entry.Secrets)
	return latest, found
}

func newestFirst(files []logFile) []logFile {
	modified := map[string]time.Time{}
	files = slices.DeleteFunc(files, func(file logFile) bool {
		info, err := os.Stat(file.path)
		if err != nil || !info.Mode().IsRegular() {
			return true
		}
		modified[file.path] = info.ModTime()
		return false
	})
	slices.Reverse(files) // names hold the time of the start, which settles a tie
	slices.SortStableFunc(files, func(a, b logFile) int { return modified[b.path].Compare(modified[a.path]) })
	return files
}

func lastIn(f *format, log logFile, wanted func(verdict) bool) (Outcome, bool) {
	file, err := os.Open(log.path)
	if err != nil {
		return Outcome{}, false
	}
	defer file.Close()
	t := newTail(f, log)
	info, err := file.Stat()
	if err != nil {
		return Outcome{}, false
	}
	if t.offset = max(0, info.Size()-latestBytes); t.read(file, info.ModTime()) != nil {
		return Outcome{}, false
	}
	t.release()
	for _, v := range slices.Backward(t.found) {
		if !v.survived && wanted(v) {
			a := t.attempts[""]
			if log.server == "" {
				a = t.attempts[v.server]
			}
			v.Connected = v.OK && a.connected && !a.closed
			return v.Outcome, true
		}
	}
	return Outcome{}, false
}
