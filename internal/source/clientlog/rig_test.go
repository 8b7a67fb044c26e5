package clientlog_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/classifier"
	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/source/clientlog"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

// machine is a scratch home whose clients write logs.
type machine struct {
	*testrig.Home
	t   *testing.T
	env clientconfig.Env
	// clock is the time of the last line that was made.
	clock time.Time
}

func newMachine(t *testing.T) *machine {
	home := testrig.NewHome(t)
	testrig.Must(t, os.MkdirAll(string(home.Data), 0o700))
	env := clientconfig.Env{Home: home.Dir, WorkDir: home.WorkDir, GOOS: "linux", Machine: "box", Data: home.Data, Root: home.Dir}
	return &machine{Home: home, t: t, env: env, clock: time.Now().Add(-24 * time.Hour).Truncate(time.Second)}
}

// logs are where each client logs the user's server "s" on Linux.
var logs = map[string]string{
	"claude-code":    ".cache/claude-cli-nodejs/-app/mcp-logs-s/2026-03-01T10-00-00-000Z.jsonl",
	"claude-desktop": ".config/Claude/logs/mcp-server-s.log",
	"cursor":         ".config/Cursor/logs/20260301T100000/window1/exthost/anysphere.cursor-mcp/MCP user-s.log",
	"vscode":         ".config/Code/logs/20260301T100000/window1/mcpServer.mcp.config.usrlocal.s.log",
}

// lines turns a script into a client's log. A line that starts with ! has the
// level error, and one that starts with > is written as it is.
func (m *machine) lines(client, script string) (text string) {
	for message := range strings.SplitSeq(script, "\n") {
		level := "info"
		if raw, ok := strings.CutPrefix(message, ">"); ok {
			text += raw + "\n"
			continue
		} else if message, ok = strings.CutPrefix(message, "!"); ok {
			level = "error"
		}
		m.clock = m.clock.Add(time.Millisecond)
		utc := m.clock.UTC().Format("2006-01-02T15:04:05.000Z")
		switch client {
		case "claude-code":
			record, _ := json.Marshal(map[string]string{strings.Replace(level, "info", "debug", 1): message, "timestamp": utc, "cwd": m.WorkDir})
			text += string(record) + "\n"
		case "claude-desktop":
			text += fmt.Sprintf("%s [s] [%s] %s\n", utc, level, message)
		default:
			text += fmt.Sprintf("%s [%s] %s\n", m.clock.Format("2006-01-02 15:04:05.000"), level, message)
		}
	}
	return text
}

// add appends to a file below the home folder.
func (m *machine) add(path, text string) {
	m.t.Helper()
	path = m.env.InHome(path)
	testrig.Must(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	testrig.Must(m.t, err)
	_, err = file.WriteString(text)
	testrig.Must(m.t, err)
	testrig.Must(m.t, file.Close())
}

func (m *machine) reader() *clientlog.Reader {
	m.t.Helper()
	reader, err := clientlog.NewReader(m.env, "")
	testrig.Must(m.t, err)
	return reader
}

// collect calls a reader's Read or Poll, and classifies what it finds.
func (m *machine) collect(look func(context.Context, clientlog.Publish) error) (found []schema.Event) {
	m.t.Helper()
	testrig.Must(m.t, look(m.t.Context(), func(_ context.Context, events []schema.Event) error {
		for _, event := range events {
			found = append(found, classifier.Default().Stamp(event.Sanitized()))
		}
		return nil
	}))
	return found
}

// read is one run of 'mcpx logs'.
func (m *machine) read() []schema.Event { return m.collect(m.reader().Read) }

// summary has "ok" or a code for each event.
func summary(events []schema.Event) string {
	var words []string
	for _, event := range events {
		if event.Kind == schema.KindFailure {
			words = append(words, strings.TrimPrefix(string(event.Code), "MCPX_"))
		} else {
			words = append(words, string(event.Kind))
		}
	}
	return strings.Join(words, " ")
}

const (
	missingModule = "ModuleNotFoundError: No module named 'yaml'"

	codeStart    = "Starting connection with timeout of 30000ms\n"
	codeWorks    = codeStart + "Successfully connected (transport: stdio) in 40ms"
	desktopStart = "Initializing server...\nServer started and connected successfully\n" + `Message from client: {"method":"initialize","id":0} { metadata: undefined }` + "\n"
	desktopReply = `Message from server: {"jsonrpc":"2.0","id":0,"result":{}} { metadata: undefined }`
	desktopWorks = desktopStart + desktopReply
	desktopExit  = "Server transport closed unexpectedly, this is likely due to the process exiting early.\n!Server disconnected. { metadata: { context: 'connection' } }"
	desktopFails = desktopStart + ">" + missingModule + "\n" + desktopExit
	cursorStart  = "Handling CreateClient action\nStarting new stdio process with command: srv\n"
	cursorWorks  = cursorStart + "Successfully connected to stdio server\nFound 2 tools, 0 prompts"
	vscodeStart  = "Starting server s\nConnection state: Starting\nStarting server from LocalProcess extension host\nConnection state: Running\n"
	vscodeWorks  = vscodeStart + "Discovered 2 tools"
	vscodeWaits  = "Waiting for server to respond to `initialize` request...\n"
)

var works = map[string]string{"claude-code": codeWorks, "claude-desktop": desktopWorks, "cursor": cursorWorks, "vscode": vscodeWorks}
