package auth_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/broker"
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

// everyRole starts a server with a token of each role, and returns the URL of each credential.
func everyRole(t *testing.T) map[string]string {
	dir := datadir.Dir(t.TempDir())
	secrets := map[string]string{}
	for _, identity := range []auth.Identity{
		{Name: "edge", Role: auth.Proxy, Proxies: []string{"a"}}, {Name: "reader", Role: auth.Reader}, {Name: "op", Role: auth.Operator},
	} {
		secret, err := auth.Create(dir, identity)
		testrig.Must(t, err)
		secrets[identity.Name] = secret
	}
	credentials, err := auth.Load(dir)
	testrig.Must(t, err)
	secrets[auth.OwnerName], secrets[auth.ServiceName] = credentials.Owner, credentials.Service
	server, err := broker.Start(broker.Config{Store: dir.Log(), Address: "127.0.0.1:0", Users: credentials.Users()})
	testrig.Must(t, err)
	t.Cleanup(server.Stop)
	urls := map[string]string{}
	for name, secret := range secrets {
		urls[name] = "nats://" + name + ":" + secret + "@" + server.Address()
	}
	testrig.Must(t, testrig.Dial(t, urls[auth.ServiceName]).EnsureStreams(t.Context(), 1))
	if _, err := bus.Dial(t.Context(), server.Address()); !errors.Is(err, nats.ErrAuthorization) {
		t.Fatalf("with no credential: %v", err)
	}
	return urls
}

func TestAReaderCanReadDurably(t *testing.T) {
	urls := everyRole(t)
	_, err := testrig.Dial(t, urls["owner"]).Publish(t.Context(), bus.Seen.Subject("a", "s"), "x")
	testrig.Must(t, err)
	reader := testrig.Dial(t, urls["reader"])
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- reader.Consume(ctx, "mine", bus.From{Stream: bus.EventStream}, func(context.Context, []bus.Message) error { return nil })
	}()
	testrig.Eventually(t, "the acknowledgement", func() bool {
		progress, _ := reader.Progress(ctx, bus.EventStream, "mine")
		return progress.Done == 1
	})
	cancel()
	<-ended
}

// NATS delivers a pulled message to any reply subject, whatever the puller may publish to.
func TestAReaderCannotPublishThroughAPullRequest(t *testing.T) {
	urls := everyRole(t)
	owner, reader := testrig.Dial(t, urls["owner"]), testrig.Dial(t, urls["reader"])
	original := bus.Seen.Subject("a", "s")
	_, err := owner.Publish(t.Context(), original, map[string]string{"id": "1", "kind": "ok"})
	testrig.Must(t, err)
	testrig.Must(t, reader.EnsureConsumer(t.Context(), "mine", bus.From{Stream: bus.EventStream}))
	testrig.Must(t, reader.Conn().PublishRequest("$JS.API.CONSUMER.MSG.NEXT.MCPX_EVENTS.mine", "mcpx.raw.b.victim", []byte("1")))
	testrig.Eventually(t, "the delivery", func() bool { return len(testrig.Stored(t, owner, bus.RawStream)) > 0 })
	// It keeps its own subject, which is no raw event's, so the classifier rejects it.
	if got := testrig.Stored(t, owner, bus.RawStream)[0].Subject; got != original {
		t.Fatalf("the message was stored as %s", got)
	}
}

func TestTokensTakeEffectAtOnceAndAreNotStored(t *testing.T) {
	dir := datadir.Dir(t.TempDir())
	checker := auth.NewChecker(dir)
	secret, err := auth.Create(dir, auth.Identity{Name: "grafana", Role: auth.Reader})
	testrig.Must(t, err)
	if identity, ok := checker.Check(secret); !ok || !identity.MayRead() || identity.MayFix() || identity.MayPublish() {
		t.Errorf("got %+v, %t", identity, ok)
	}
	if stored, err := os.ReadFile(dir.Private("tokens.json")); err != nil || strings.Contains(string(stored), secret) {
		t.Errorf("the file holds the secret, or: %v", err)
	}
	for _, name := range []string{"grafana", "owner", "a.b", ""} {
		if _, err := auth.Create(dir, auth.Identity{Name: name, Role: auth.Reader}); err == nil {
			t.Errorf("the name %q was accepted", name)
		}
	}
	testrig.Must(t, auth.Revoke(dir, "grafana"))
	for _, token := range []string{secret, ""} {
		if _, ok := checker.Check(token); ok {
			t.Errorf("%q is still good", token)
		}
	}
}
