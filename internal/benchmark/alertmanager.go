package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/mcpx-diag/mcpx/schema"
)

// peerConfig gives Alertmanager the least to do: one group, and nobody to notify.
const peerConfig = "route:\n  receiver: nobody\nreceivers:\n  - name: nobody\n"

// asAlert names an alert after its server, so that Alertmanager keeps each server's latest.
func asAlert(event schema.Event) []byte {
	alert := map[string]any{"labels": map[string]string{"alertname": "MCPServerFailing", "proxy": event.Proxy, "server": event.Server}}
	if event.Kind == schema.KindOK {
		alert["endsAt"] = time.Now()
	} else {
		alert["annotations"] = map[string]string{"transport": event.Transport, "phase": event.Phase, "message": event.Message, "stderr": event.Stderr}
	}
	encoded, _ := json.Marshal(alert) // holds nothing that could fail
	return encoded
}

// alertmanagerRate stops the clock at the last answer, when all alerts can be queried.
func (b *bench) alertmanagerRate(ctx context.Context, alerts int, bodies [][]byte) (rate, error) {
	h, err := b.newHome()
	if err != nil {
		return rate{}, err
	}
	if err := os.WriteFile(h.path("peer.yml"), []byte(peerConfig), 0o600); err != nil {
		return rate{}, err
	}
	address, err := freeAddress()
	if err != nil {
		return rate{}, err
	}
	get := func(path string) ([]byte, error) {
		return call(ctx, http.DefaultClient, http.MethodGet, "http://"+address+path, "", nil)
	}
	peer, err := h.start(ctx, func() bool { _, err := get("/-/ready"); return err == nil }, b.peer,
		"--config.file", h.path("peer.yml"), "--storage.path", h.path("data"), "--web.listen-address", address, "--cluster.listen-address=")
	if err != nil {
		return rate{}, err
	}
	defer peer.discard()
	took, err := peer.clock(alerts, func() error { return postAll(ctx, "http://"+address+"/api/v2/alerts", "", bodies) })
	if err != nil {
		return rate{}, err
	}
	metrics, err := get("/metrics")
	if received := countReceived(metrics); err == nil && received != alerts {
		err = fmt.Errorf("%d alerts were sent, and Alertmanager counts %d", alerts, received)
	}
	return took, err
}

var receivedMetric = regexp.MustCompile(`(?m)^alertmanager_alerts_received_total\{.*\} (\S+)$`)

func countReceived(metrics []byte) (total int) {
	for _, match := range receivedMetric.FindAllSubmatch(metrics, -1) {
		count, _ := strconv.ParseFloat(string(match[1]), 64)
		total += int(count)
	}
	return total
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}
