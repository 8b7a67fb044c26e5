//go:build unix

package web_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/internal/testrig/fakemcp"
)

func TestABrokenServerAppearsAndIsMended(t *testing.T) {
	chromium, home := findChromium(t), testrig.NewHome(t)
	const name = `<script>window.ran = 1</script>`
	// The command has its argument in it, so there is no such program.
	broken, err := json.MarshalIndent(map[string]any{"mcpServers": map[string]any{
		name: map[string]any{"command": testrig.Binary(t, fakemcp.Program) + " -concurrent"},
	}}, "", "  ")
	testrig.Must(t, err)
	config := home.WriteFile(".mcp.json", string(broken), 0o600)
	mended := func() bool {
		content, err := os.ReadFile(config)
		testrig.Must(t, err)
		return string(content) != string(broken)
	}

	service := home.Serve()
	b := newBrowser(t, chromium, home)
	b.open(service.HTTPURL + "/#token=" + service.Token)
	b.see("h1", "No servers yet")
	b.see(".live", "Live")
	b.run("window.neverReloaded = true")

	home.Run("doctor", "--config", config).Want(1)
	b.see("h1", "1 of 1 server needs attention")
	b.see("tr .who", name)
	b.see("tr .why", "MCPX_CONFIG_COMMAND_HAS_ARGS")

	b.press("tr .action button")
	b.see("dialog .diff .added", `"-concurrent"`)
	if mended() {
		t.Fatal("the preview changed the config")
	}
	b.press("#execute")
	b.see("dialog .banner", "Fixed.")
	b.see("tr[data-status=healthy]", name)
	if !mended() {
		t.Fatal("the fix left the config as it was")
	}

	b.press("#undo")
	b.see("#execute", "Undo it")
	b.press("#execute")
	b.see("dialog .banner", "Undone.")
	if mended() {
		t.Error("the undo did not bring the config back")
	}
	if !b.holds("window.neverReloaded && !window.ran && !location.hash && !document.cookie") {
		t.Error("the page was loaded again, ran a name, or shows its token")
	}
}
