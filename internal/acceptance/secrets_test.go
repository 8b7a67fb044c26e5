//go:build unix

package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/emitter"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/secrets"
	"github.com/mcpx-diag/mcpx/internal/view"
	"github.com/mcpx-diag/mcpx/schema"
)

// ordinaryText stands before each secret, and must come through.
const ordinaryText = "Error: cannot reach the warehouse on port 5432"

func wantNoSecret(t *testing.T, where, content string) {
	t.Helper()
	for _, sample := range secrets.All() {
		if strings.Contains(content, sample.Secret) {
			t.Errorf("%s holds the secret of the kind %q", where, sample.Name)
		}
	}
}

// searchFiles returns how many files under folder hold the ordinary text.
func searchFiles(t *testing.T, folder string) (readable int) {
	t.Helper()
	testrig.Must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if wantNoSecret(t, path, string(content)); strings.Contains(string(content), ordinaryText) {
			readable++
		}
		return err
	}))
	return readable
}

func TestNoSecretGetsThroughAnySource(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	samples, leaky := secrets.All(), map[string]any{}
	if len(samples) < 40 {
		t.Fatalf("only %d kinds of secret", len(samples))
	}
	reports, err := emitter.New(emitter.Config{Proxy: "emitter", DataDir: string(home.Data)})
	testrig.Must(t, err)
	var lines []byte
	for i, sample := range samples {
		server, text := fmt.Sprint("s", i), ordinaryText+"\n"+sample.Text+"\n"
		reports.Failure(server, errors.New(text))
		line, err := json.Marshal(map[string]any{"server": server, "stderr": text, "labels": map[string]string{"note": sample.Text}})
		testrig.Must(t, err)
		lines = append(append(lines, line...), '\n')
		lines = fmt.Appendf(lines, "{\"server\": broken %q\n", sample.Text)

		script := []string{"-c", `cat "$0" >&2; exit 1`, home.WriteFile(server+".txt", text, 0o600)}
		leaky[server] = map[string]any{"command": "sh", "args": script}
		wrapped := home.Pipe(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`+"\n",
			append([]string{"wrap", "--proxy", "wrap", "--server", server, "--", "sh"}, script...)...)
		wantNoSecret(t, "what wrap tells the client", wrapped.Stdout) // its stderr is the server's own
	}
	testrig.Must(t, reports.Close())
	if spooled := searchFiles(t, home.Data.Spool()); spooled == 0 {
		t.Error("nothing readable is in the spool")
	}

	service := home.Serve()
	config, err := json.Marshal(map[string]any{"mcpServers": leaky})
	testrig.Must(t, err)
	doctor := []string{"doctor", "--config", home.WriteFile(".mcp.json", string(config), 0o600)}
	status, answer := service.Request(http.MethodPost, "/api/v1/events", string(lines))
	if wantNoSecret(t, "the answer over HTTP", answer); status != http.StatusAccepted {
		t.Fatalf("got %d: %s", status, answer)
	}
	for _, result := range []testrig.Result{home.Run(doctor...), home.Run(append(doctor, "-o", "json")...), home.Pipe(string(lines), "emit", "--proxy", "emit")} {
		wantNoSecret(t, "a command's output", result.Want(1).Stdout+result.Stderr)
	}

	const sources = 5
	testrig.Eventually(t, "every source's servers", func() bool { return len(report[view.Server](home, "servers")) == sources*len(samples) })
	for _, event := range report[schema.Event](home, "events") {
		if event.Kind == schema.KindFailure && !strings.Contains(event.Message+event.Stderr, ordinaryText) {
			t.Errorf("the ordinary text is gone from %+v", event)
		}
	}
	for _, name := range []string{"servers", "events", "incidents", "rejected"} {
		wantNoSecret(t, "the report "+name, home.Report(name, "-o", "json", "--limit", "0").Want(0).Stdout)
	}
	log := testrig.Dial(t, service.NATSURL) // its files are compressed
	for _, stream := range bus.Streams {
		var held strings.Builder
		for _, message := range testrig.Stored(t, log, stream) {
			held.Write(message.Data)
		}
		wantNoSecret(t, stream, held.String())
	}
	stopped := service.Stop().Want(0)
	wantNoSecret(t, "the service's output", stopped.Stdout+stopped.Stderr)
	searchFiles(t, string(home.Data))
}
