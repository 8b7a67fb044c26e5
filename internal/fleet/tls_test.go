//go:build unix

package fleet

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig"
)

// certificate writes one for 127.0.0.1 that is its own authority, and returns a client that trusts it.
func certificate(t *testing.T, home *testrig.Home) (certFile, keyFile string, client *http.Client) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	pair := server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	testrig.Must(t, err)
	write := func(name, kind string, der []byte) string {
		return home.WriteFile(name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), 0o600)
	}
	return write("cert.pem", "CERTIFICATE", pair.Certificate[0]), write("key.pem", "PRIVATE KEY", key), server.Client()
}

func TestBothListenersSpeakOnlyTLS(t *testing.T) {
	t.Parallel()
	home, edge := testrig.NewHome(t), testrig.NewHome(t)
	certFile, keyFile, client := certificate(t, home)
	service := home.Serve("--tls-cert", certFile, "--tls-key", keyFile)
	for url, want := range map[string]int{service.HTTPURL: http.StatusOK, strings.Replace(service.HTTPURL, "https:", "http:", 1): http.StatusBadRequest} {
		response, err := client.Get(url + "/readyz")
		testrig.Must(t, err)
		if _ = response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s answers %s", url, response.Status)
		}
	}
	// Local commands need no authority, and a new token leaves TLS on.
	home.Pipe(failure("local"), "emit").Want(0)
	home.Run("status").Want(0)
	edge.Env = append(edge.Env, "MCPX_NATS_URL="+createToken(home, "edge", "proxy").at(bus.Hosts(service.NATSURL)))
	wantSaid(t, edge.Pipe(failure("untrusted"), "emit").Want(2), "MCPX_NATS_CA")
	edge.Env = append(edge.Env, "MCPX_NATS_CA="+certFile)
	edge.Pipe(failure("remote"), "emit").Want(0)
	awaitServers(t, home, 2)
}

func TestStagesReachAnOutsideServerOverTLS(t *testing.T) {
	t.Parallel()
	home := testrig.NewHome(t)
	certFile, keyFile, _ := certificate(t, home)
	admin := createToken(home, "admin", "service")
	url := admin.at(outsideNATS(t, home, fmt.Sprintf("tls { cert_file: %q, key_file: %q }", certFile, keyFile)).client)
	wantSaid(t, home.Run("serve", "--nats-url", url, "--stages", "classifier").Want(2), "MCPX_NATS_CA")
	home.Serve("--nats-url", url, "--nats-ca", "cert.pem")
	home.WorkDir = home.Dir // the relative path must not depend on where a command starts
	home.Pipe(failure("s"), "emit").Want(0)
	awaitServers(t, home, 1)
}
