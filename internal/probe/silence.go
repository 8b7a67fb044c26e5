package probe

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	sockets "github.com/shirou/gopsutil/v4/net"

	"github.com/mcpx-diag/mcpx/schema"
)

// explainSilence looks for the answer that a running process did not put on
// its stdout in time. It closes the process's stdin.
func (c *stdioConn) explainSilence(ctx context.Context, f *Failure) {
	if found := c.servesHTTP(ctx); found != nil {
		f.Event.Code = transportMismatch
		f.Event.Message = "the server started in HTTP mode, and speaks " + transportTitles[found.Transport] + " at " + found.String() + ", while the client waits on stdio"
		return
	}
	late := c.stdout.hasReplied()
	_ = c.stdin.Close()
	select {
	case <-c.stdoutDone:
	case <-time.After(lastChance):
	}
	switch {
	case late:
		f.Event.Message = "the server answered just after the time-out of " + c.target.Timeout.String()
	case c.stdout.hasReplied():
		f.Event.Message = "the server answered only once its stdin was closed: it does not flush stdout, or reads its input to the end first"
	case holdsReply(f.Event.Stderr):
		f.Event.Message = "the server writes its answers to stderr, while clients read them from stdout"
	default:
		return
	}
	f.Event.Code = schema.STDIOHandshakeTimeout
}

func holdsReply(output string) bool {
	for line := range strings.Lines(output) {
		if slices.ContainsFunc(decode([]byte(line)), message.isReply) {
			return true
		}
	}
	return false
}

// servesHTTP shakes hands on the ports that the server's own processes have
// opened. A port alone proves nothing: it may be for metrics.
func (c *stdioConn) servesHTTP(ctx context.Context) *Endpoint {
	ctx, cancel := context.WithTimeout(ctx, furtherTimeout)
	defer cancel()
	for _, host := range listeners(ctx, c.tree.Pids()) {
		own := &url.URL{Scheme: "http", Host: host}
		visitor := Target{Transport: HTTP, URL: own.String(), Timeout: c.target.Timeout}
		if found := visitor.firstAnswering(ctx, own, visitor.otherPlaces(own)); found != nil {
			return found
		}
	}
	return nil
}

// listeners are the loopback addresses at which the processes take connections.
func listeners(ctx context.Context, pids []int) (hosts []string) {
	for _, pid := range pids {
		open, _ := sockets.ConnectionsPidWithoutUidsWithContext(ctx, "tcp", int32(pid)) //nolint:gosec // a process id fits
		for _, socket := range open {
			address, err := netip.ParseAddr(strings.Replace(socket.Laddr.IP, "*", "0.0.0.0", 1))
			if address.IsUnspecified() {
				address = netip.MustParseAddr("127.0.0.1")
			}
			if err == nil && socket.Status == "LISTEN" && address.IsLoopback() {
				hosts = append(hosts, net.JoinHostPort(address.String(), strconv.Itoa(int(socket.Laddr.Port))))
			}
		}
		if ctx.Err() != nil {
			break
		}
	}
	return hosts
}
