package wrap

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/fixbus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
	"github.com/mcpx-diag/mcpx/schema"
)

// connect starts a command as a client does, and shakes hands with it.
func connect(t testing.TB, cmd *exec.Cmd) (*peer, *testrig.Process) {
	t.Helper()
	stdin, toServer, err := os.Pipe()
	testrig.Must(t, err)
	fromServer, stdout, err := os.Pipe()
	testrig.Must(t, err)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	process := testrig.Start(t, cmd)
	_, _ = stdin.Close(), stdout.Close()
	t.Cleanup(func() { _, _ = toServer.Close(), fromServer.Close() })
	client := newPeer(t, fromServer, toServer)
	client.says(initialize)
	client.hearsOf("serverInfo")
	client.says(initialized)
	return client, process
}

func wrapped(t testing.TB, home *testrig.Home, fakeArgs ...string) *exec.Cmd {
	return home.Command("./cmd/mcpx", append([]string{"wrap", "--server", "shop", "--", testrig.Binary(t, fakemcp.Program)}, fakeArgs...)...)
}

// awaitEvent returns the first classified event that matches.
func awaitEvent(t *testing.T, b *bus.Bus, what string, match func(schema.Event) bool) (found schema.Event) {
	t.Helper()
	testrig.Eventually(t, what, func() bool {
		return slices.ContainsFunc(testrig.Stored(t, b, bus.EventStream, bus.Code.Under(), bus.Seen.Under()), func(m bus.Message) bool {
			found, _ = schema.ParseEvent(m.Data)
			return match(found)
		})
	})
	return found
}

func TestWhatWasSpooledReachesALaterService(t *testing.T) {
	home := testrig.NewHome(t)
	result := home.Pipe(initialize, "wrap", "--server", "shop", "--proxy", "desk", "--", "no-such-shop").Want(1)
	if !strings.Contains(result.Stdout, "MCPX_STDIO_SPAWN_ENOENT") || !strings.Contains(result.Stderr, "no-such-shop") {
		t.Errorf("got %+v", result)
	}
	awaitEvent(t, testrig.Dial(t, home.Serve().NATSURL), "the failure", func(e schema.Event) bool {
		return e.Proxy == "desk" && e.Server == "shop" && e.Code == schema.STDIOSpawnENOENT
	})
}

func TestTheSessionWorksWithoutADataFolder(t *testing.T) {
	home := testrig.NewHome(t)
	home.Env = append(home.Env, "MCPX_DATA="+filepath.Join(home.WriteFile("file", "", 0o600), "data"))
	client, process := connect(t, wrapped(t, home))
	client.says(toolCall(1, "echo", `"text":"hello"`))
	client.hearsOf("hello")
	testrig.Must(t, client.Close())
	process.Wait().Want(0)
}

// saveEntry writes cmd into Cursor's config, with one variable.
func saveEntry(home *testrig.Home, cmd *exec.Cmd, region string) {
	entry, _ := json.Marshal(map[string]any{"command": cmd.Path, "args": cmd.Args[1:], "env": map[string]string{"REGION": region}})
	home.WriteFile(filepath.Join(home.Dir, ".cursor", "mcp.json"), fmt.Sprintf(`{"mcpServers":{"shop":%s}}`, entry), 0o600)
}

func TestAnEditedEntryIsDriftUntilTheServerIsRestarted(t *testing.T) {
	home := testrig.NewHome(t)
	cmd := wrapped(t, home)
	saveEntry(home, cmd, "north")
	cmd.Env = append(slices.Clone(cmd.Env), "REGION=north")
	client, _ := connect(t, cmd)
	b := testrig.Dial(t, home.Serve().NATSURL)
	saveEntry(home, cmd, "south")
	drift := awaitEvent(t, b, "the drift", func(e schema.Event) bool { return e.Code == "MCPX_CONFIG_DRIFT" })
	if !strings.HasSuffix(drift.Proxy, "/cursor") {
		t.Errorf("it reports as %q, which is not the doctor's name", drift.Proxy)
	}
	for id, c := range []struct{ mode, region, status string }{{"dry_run", "north", "degraded"}, {"execute", "south", "healthy"}} {
		testrig.Eventually(t, "the wrapper has found the service", func() bool {
			ended, err := fixbus.Ask(t.Context(), b, bus.FixAsked{Proxy: drift.Proxy, Server: "shop", Asker: "test", Code: drift.Code, Mode: c.mode})
			return err == nil && ended.Outcome == "success"
		})
		client.says(toolCall(id+1, "getenv", `"name":"REGION"`))
		client.hearsOf(c.region)
		var report struct{ Servers []struct{ Status string } }
		if home.Run("doctor", "--timeout", "60s", "-o", "json").Want(0).JSON(&report); len(report.Servers) != 1 || report.Servers[0].Status != c.status {
			t.Errorf("after %s, the doctor says %+v", c.mode, report)
		}
	}
}

func TestFixReachesTheWrapperOfAnEntryThatTheDoctorKnows(t *testing.T) {
	home, broken := testrig.NewHome(t), filepath.Join(t.TempDir(), "broken")
	cmd := wrapped(t, home, "-fail-if", broken)
	saveEntry(home, cmd, "north")
	home.Run("doctor", "--timeout", "60s").Want(0)
	b := testrig.Dial(t, home.Serve().NATSURL)
	client, _ := connect(t, cmd)
	testrig.Must(t, os.WriteFile(broken, []byte("the shop is shut"), 0o600))
	client.says(toolCall(1, "exit", `"code":3`), toolCall(2, "echo", ""))
	awaitEvent(t, b, "the crash loop", func(e schema.Event) bool { return e.Labels["restart"] == "gave_up" })
	client.hearsOf("error")
	client.hearsOf("error")

	// A new session would work, which says nothing about the client's.
	testrig.Must(t, os.Remove(broken))
	if fixed := home.Run("fix", "shop", "--execute").Want(0); !strings.Contains(fixed.Stdout, "session_restart") {
		t.Errorf("fix printed:\n%s", fixed.Stdout)
	}
	client.says(toolCall(3, "echo", `"text":"open again"`))
	client.hearsOf("open again")
}

func TestSecretsReachNeitherSpoolNorLogNorDatabase(t *testing.T) {
	const inVariable, inArgument = "plain" + "words" + "here", "other" + "plain" + "words"
	home := testrig.NewHome(t)
	cmd := wrapped(t, home, "-stdout", "using "+inArgument+"\n", "-stderr", "got $SHOP_TOKEN", "--", "--api-key", inArgument)
	cmd.Env = append(slices.Clone(cmd.Env), "SHOP_TOKEN="+inVariable)
	client, _ := connect(t, cmd)
	client.says(toolCall(1, "exit", `"code":3,"text":"last words on `+inVariable+" and "+inArgument+`"`), toolCall(2, "echo", ""))
	client.hearsOf("last words on")
	stored := func() (all string) {
		testrig.Must(t, filepath.WalkDir(string(home.Data), func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path) // a folder, or a file that has just gone
			all += string(content)
			return nil
		}))
		if strings.Contains(all, inVariable) || strings.Contains(all, inArgument) {
			t.Fatal("the data folder holds a secret")
		}
		return all
	}
	testrig.Eventually(t, "the spool holds the failure", func() bool { return strings.Contains(stored(), "last words on") })

	b := testrig.Dial(t, home.Serve().NATSURL)
	failure := awaitEvent(t, b, "the failure", func(e schema.Event) bool { return strings.Contains(e.Stderr, "last words on") })
	testrig.Eventually(t, "the wrapper shows the dead process's output", func() bool {
		// A request from before the wrapper has found the service would wait out its whole claim window.
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		ended, err := fixbus.Ask(ctx, b, bus.FixAsked{Proxy: failure.Proxy, Server: "shop", Asker: "test", FixerKey: "stdio_show_last_logs"})
		return err == nil && strings.Contains(ended.Preview, "last words on [REDACTED] and [REDACTED]")
	})
	testrig.Eventually(t, "the failure is projected", func() bool {
		return strings.Contains(home.Report("events", "-o", "json").Stdout, "last words on")
	})
	stored()
}

func TestInstallPreviewsThenEditsAndUninstallRestores(t *testing.T) {
	const secret = "plain" + "words" + "here"
	home := testrig.NewHome(t)
	original := strings.ReplaceAll(`{
  // the shop
  "mcpServers": {
    "shop": {
      "command": `+strconv.Quote(testrig.Binary(t, fakemcp.Program))+`,
      "args": ["-stdout", "Opening... "],
      "env": {"SHOP_TOKEN": "`+secret+`"}
    },
    "bare": {"command": "bare-server"},
    "idle": {"command": "idle-server", "args": []},
    "docs": {"url": "http://127.0.0.1:9/mcp"}
  }
}
`, "\n", "\r\n")
	path := home.WriteFile(filepath.Join(home.Dir, ".cursor", "mcp.json"), original, 0o600)
	project := home.WriteFile(".mcp.json", `{"mcpServers":{"team":{"command":"team-server"}}}`, 0o600)
	read := func(path string) string {
		content, err := os.ReadFile(path)
		testrig.Must(t, err)
		return string(content)
	}
	if preview := home.Run("wrap", "--install").Want(0).Stdout; !strings.Contains(preview, `"--server"`) || strings.Contains(preview, secret) || read(path) != original {
		t.Fatalf("the preview:\n%s", preview)
	}
	home.Run("wrap", "--install", "--execute").Want(0)
	installed := read(path)
	if again := home.Run("wrap", "--install", "--execute").Want(0); read(path) != installed || !strings.Contains(again.Stdout, "wrapped already") {
		t.Errorf("a second run: %+v", again)
	}
	if strings.Contains(read(project), "wrap") {
		t.Error("a project's file was edited unasked")
	}

	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	testrig.Must(t, json.Unmarshal([]byte(strings.Replace(installed, "// the shop", "", 1)), &config))
	cmd := exec.Command(config.MCPServers["shop"].Command, config.MCPServers["shop"].Args...)
	cmd.Env = home.Env
	client, process := connect(t, cmd)
	testrig.Must(t, client.Close())
	if result := process.Wait().Want(0); !strings.Contains(result.Stderr, "Opening...") {
		t.Errorf("stderr: %q", result.Stderr)
	}

	home.Run("wrap", "--uninstall", "shop", "bare", "idle", "--execute").Want(0)
	if got := read(path); got != original {
		t.Errorf("after --uninstall:\n%s", got)
	}
	home.Run("wrap", "--install", "shpo").Want(2)
}

const typeScriptClient = `
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
(async () => {
  const [command, ...args] = process.argv.slice(2);
  const client = new Client({ name: "test", version: "1" });
  client.onerror = (error) => console.log("onerror", error.message);
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;
  for (let round = 0; round < 2; round++) {
    const slow = call("sleep", { ms: 600000 }).catch((error) => error.data.code);
    process.kill(Number(await call("pid")), "SIGKILL");
    console.log(await slow, await call("echo", { text: "back" }));
  }
  await client.close();
})();
`

func TestTheTypeScriptClientGoesOnAfterTheServerIsKilled(t *testing.T) {
	modules := os.Getenv("MCPX_TEST_NODE_MODULES")
	if modules == "" {
		t.Skip("MCPX_TEST_NODE_MODULES names no node_modules folder with @modelcontextprotocol/sdk")
	}
	home := testrig.NewHome(t)
	script := home.WriteFile("client.cjs", typeScriptClient, 0o600)
	cmd := exec.Command("node", append([]string{script}, wrapped(t, home, "-concurrent", "-stdout", "Opening... ").Args...)...)
	cmd.Env = append(home.Env, "NODE_PATH="+modules)
	if got := testrig.Start(t, cmd).Wait().Want(0).Stdout; got != strings.Repeat("MCPX_STDIO_KILLED back\n", 2) {
		t.Errorf("the client saw:\n%s", got)
	}
}
