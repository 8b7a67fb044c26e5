package service_test

import (
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestOpenRunsThePipelineItselfIfTheServiceDiesAsItConnects(t *testing.T) {
	t.Parallel()
	dir := datadir.Dir(t.TempDir())
	lock, err := dir.TryLockPart(datadir.ServeLock)
	testrig.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testrig.Must(t, err)
	defer listener.Close()
	testrig.Must(t, dir.WriteEndpoint(datadir.Endpoint{NATSURL: "nats://" + listener.Addr().String()}))
	go func() {
		defer lock.Release()
		if conn, err := listener.Accept(); err == nil {
			_ = conn.Close()
		}
	}()
	pipeline, err := service.Open(t.Context(), dir)
	testrig.Must(t, err)
	if pipeline.Close(); !pipeline.Embedded {
		t.Error("the pipeline is not embedded")
	}
}

func TestSettleSaysThatItsServiceHasEnded(t *testing.T) {
	t.Parallel()
	dir := datadir.Dir(t.TempDir())
	// With no projector, Settle is still waiting whenever the service ends.
	config := service.Config{NATS: "127.0.0.1:0", Stages: []string{service.StageClassifier}, Sync: "interval", HealAttempts: 1}
	running, err := service.Start(t.Context(), dir, config, slog.New(slog.DiscardHandler))
	testrig.Must(t, err)
	defer running.Close()
	pipeline, err := service.Open(t.Context(), dir)
	testrig.Must(t, err)
	defer pipeline.Close()
	testrig.Must(t, pipeline.Bus.PublishEvents(t.Context(), []schema.Event{{Proxy: "p", Server: "s"}}))
	settled := make(chan error, 1)
	go func() { settled <- pipeline.Settle(t.Context()) }()
	running.Close()
	if err := testrig.Receive(t, "Settle", settled); err == nil || !strings.Contains(err.Error(), "service has ended") {
		t.Errorf("got %v", err)
	}
}
