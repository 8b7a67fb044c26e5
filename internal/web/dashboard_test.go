package web_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

const markup = `<img src=x onerror="window.ran=1">`

// fleet is sixty healthy servers, four with one cause, and one with markup in every field.
func fleet(t *testing.T) string {
	var lines []string
	for i := range 60 {
		lines = append(lines, fmt.Sprintf(`{"proxy":"edge-1","server":"quiet-%d","kind":"ok"}`, i))
	}
	for i := range 4 {
		lines = append(lines, fmt.Sprintf(`{"proxy":"edge-2","server":"boxed-%d","code":"MCPX_DOCKER_DAEMON_DOWN","message":"no daemon"}`, i))
	}
	hostile, err := json.Marshal(schema.Event{Proxy: markup, Server: markup + "\u202e", Message: "spawn npx ENOENT " + markup, Stderr: markup, Client: markup})
	testrig.Must(t, err)
	return strings.Join(append(lines, string(hostile), markup), "\n")
}

func TestFindingOnesWayAround(t *testing.T) {
	chromium, home := findChromium(t), testrig.NewHome(t)
	service := home.Serve()
	home.Pipe(fleet(t), "emit")
	b := newBrowser(t, chromium, home)
	step := func(name string, run func()) {
		t.Log(name)
		run()
		if b.holds("window.ran || document.querySelector('main img, #alert p')") {
			t.Fatalf("%s: text became markup, or a request failed", name)
		}
	}

	step("a pasted token signs in", func() {
		b.open(service.HTTPURL)
		b.await("document.readyState === 'complete' && document.activeElement.id === 'token'")
		b.do(chromedp.KeyEvent("wrong\r"))
		b.see("#error", "unknown")
		b.run("document.forms[0].reset()")
		b.do(chromedp.KeyEvent(service.Token + "\r"))
		b.see("h1", "5 of 65 servers need attention")
		b.see(".outage", "MCPX_DOCKER_DAEMON_DOWN")
		b.see(".outage", "All on edge-2")
		b.see("tr .who", markup+`\u202e`)
	})
	step("pages, search and filters are in the address", func() {
		b.countRows(50)
		b.press("a[rel=next]")
		b.countRows(15)
		// chromedp would type the slash too, whatever the page says to its keydown.
		b.run(`dispatchEvent(new KeyboardEvent("keydown", { key: "/" }))`)
		b.do(chromedp.KeyEvent("boxed"))
		b.countRows(4)
		b.await("location.search === '?search=boxed' && document.activeElement.id === 'search'")
		b.open(service.HTTPURL + "/?status=healthy&search=quiet-5")
		b.countRows(11)
		b.press(".chip")
		b.await("location.search === '?search=quiet-5'")
	})
	serverPage := service.HTTPURL + "/?" + url.Values{"view": {"server"}, "proxy": {markup}, "server": {markup + "\u202e"}}.Encode()
	step("an unknown failure shows with no reload, in the server's own words", func() {
		b.press(".brand")
		b.countRows(50)
		home.Pipe(`{"proxy":"edge-1","server":"quiet-0","message":"<b>the widget is upside down</b>"}`, "emit").Want(0)
		b.see("tr .cause code", "<b>the widget is upside down</b>")
	})
	step("a server has its page", func() {
		b.open(serverPage)
		b.see(".evidence", "ENOENT")
		b.see(".timeline pre", markup)
		b.press(".controls button")
		b.see("h1 .badge", "muted")
	})
	step("each view draws, and fits a phone", func() {
		b.do(chromedp.EmulateViewport(360, 740))
		for _, view := range [][2]string{{"incidents", "boxed-1"}, {"fixes", "No fixes yet"}, {"codes", "MCPX_HTTP_401"}, {"pipeline", markup}} {
			b.press(".tabs a[href$=" + view[0] + "]")
			b.await("document.title.toLowerCase().startsWith('" + view[0] + "')")
			b.see("main", view[1])
			b.await("document.documentElement.scrollWidth <= 360")
		}
		b.press(".brand")
		b.countRows(50)
		b.await("document.documentElement.scrollWidth <= 360")
		b.await("document.querySelector('table.servers tbody tr').getBoundingClientRect().top < 740")
	})
	step("only web addresses become links", func() {
		b.run(`import("./assets/parts.js").then(({ outsideLink }) => {
			window.tags = ["javascript:alert(1)", " data:text/html,x", "https://example.com"].map((url) => outsideLink(url, "x").tagName).join();
		})`)
		b.await("window.tags === 'SPAN,SPAN,A'")
	})
	step("a reader cannot fix, and a revoked token is signed out", func() {
		token, err := auth.Create(home.Data, auth.Identity{Name: "wall", Role: auth.Reader})
		testrig.Must(t, err)
		b.open(serverPage + "#token=" + token)
		b.await("document.querySelector('.steps button:disabled') && !document.querySelector('.controls button')")
		testrig.Must(t, auth.Revoke(home.Data, "wall"))
		b.see("h1", "Sign in")
	})
}
