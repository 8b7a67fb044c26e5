package probe

import (
	"net/netip"
	"net/url"
	"testing"
)

func TestOtherLoopbacksStayOnThisMachine(t *testing.T) {
	for address, want := range map[string]string{
		"http://127.0.0.1:8/mcp":   "http://[::1]:8/mcp",
		"http://[::1]:8/mcp":       "http://127.0.0.1:8/mcp",
		"http://example.com:8/mcp": "",
	} {
		own, _ := url.Parse(address)
		got := ""
		for _, place := range (Target{}).otherLoopbacks(own) {
			got += place.URL
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

func TestDepthOfAddresses(t *testing.T) {
	for address, want := range map[string]depth{
		"192.0.2.1": public, "10.0.0.1": private, "::ffff:127.0.0.1": loopback, "0.0.0.0": loopback, "fe80::1": linkLocal,
	} {
		if got := depthOf(netip.MustParseAddr(address)); got != want {
			t.Errorf("%s: depth %d, want %d", address, got, want)
		}
	}
}

func TestScrubKnowsASecretInEveryForm(t *testing.T) {
	secrets := []string{"Bearer a/b+c=d", `say "when"`, "line-one\nline-two", "true", "inside", "inside-out"}
	const text = `a/b+c=d a%2Fb%2Bc%3Dd "say \"when\"" line-two true inside-out`
	if got, want := Scrub(text, secrets), `[REDACTED] [REDACTED] "[REDACTED]" [REDACTED] true [REDACTED]`; got != want {
		t.Errorf("got %s", got)
	}
}
