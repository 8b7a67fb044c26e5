package classifier

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mcpx-diag/mcpx/schema"
)

type statusError int

func (e statusError) Error() string   { return "the request was not served" }
func (e statusError) StatusCode() int { return int(e) }

// opaque hides an error's text, so that only its type can tell the code.
type opaque struct{ error }

func (e opaque) Error() string { return "something happened" }
func (e opaque) Unwrap() error { return e.error }

func get(t *testing.T, url string) error {
	t.Helper()
	response, err := (&http.Client{Transport: &http.Transport{}}).Get(url)
	if err == nil {
		_ = response.Body.Close()
		t.Fatalf("%s answered", url)
	}
	return err
}

func TestClassifyAgreesWithTheWire(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	missing := filepath.Join(t.TempDir(), "absent")
	_, openErr := os.Open(missing)
	for _, c := range []struct {
		err       error
		transport string
		want      schema.Code
	}{
		{exec.Command("no-such-mcp-server").Start(), "stdio", schema.STDIOSpawnENOENT},
		{exec.Command(missing).Start(), "", schema.STDIOSpawnENOENT},
		{&exec.Error{Name: "notes", Err: syscall.ENOENT}, "stdio", schema.STDIOSpawnENOENT},
		{&exec.Error{Name: "notes", Err: syscall.EACCES}, "", schema.STDIOSpawnEACCES},
		{&exec.Error{Name: "docker", Err: exec.ErrNotFound}, "stdio", "MCPX_DOCKER_CLI_NOT_FOUND"},
		{syscall.EACCES, "stdio", schema.STDIOSpawnEACCES},
		{&exec.ExitError{}, "stdio", schema.STDIOExitNonzero},
		{&fs.PathError{Op: "chdir", Path: "/srv/old", Err: syscall.ENOENT}, "stdio", "MCPX_STDIO_CWD_MISSING"},
		{&fs.PathError{Op: "open", Path: "/srv/notes.db", Err: syscall.EACCES}, "stdio", "MCPX_RUNTIME_FILE_ACCESS"},
		{openErr, "stdio", "MCPX_RUNTIME_ENTRY_MISSING"},
		{context.DeadlineExceeded, "stdio", schema.STDIOHandshakeTimeout},
		{context.DeadlineExceeded, "http", "MCPX_HTTP_TIMEOUT"},
		{context.Canceled, "http", schema.UnknownUnclassified},
		{&net.DNSError{Name: "mcp.example.com", Err: "i/o timeout", IsTimeout: true}, "", schema.HTTPDNSFailed},
		{&net.DNSError{Name: "mcp.example.com", Err: "no such host"}, "stdio", schema.HTTPDNSFailed},
		{get(t, untrusted.URL), "http", schema.HTTPTLSFailed},
		{opaque{x509.UnknownAuthorityError{}}, "", schema.HTTPTLSFailed},
		{opaque{&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}}, "", schema.HTTPConnRefuse},
		{&net.OpError{Op: "proxyconnect", Net: "tcp", Err: syscall.ECONNREFUSED}, "http", schema.NetworkProxyMisconfig},
		{errors.Join(errors.New("first try"), opaque{syscall.ENETUNREACH}), "", schema.NetworkOffline},
		{statusError(401), "http", schema.HTTPUnauth},
		{fmt.Errorf("connection refused by the guard: %w", statusError(403)), "http", schema.HTTPForbidden},
		{fmt.Errorf("spawn uvx ENOENT: %w", statusError(500)), "http", schema.STDIOSpawnENOENT},
		{schema.WrapOAuthRefresh403(statusError(403)), "http", schema.OAuthRefresh403},
		{schema.WrapError("MCPX_NOT_IN_CATALOG", syscall.ECONNREFUSED), "", schema.HTTPConnRefuse},
		{(*exec.Error)(nil), "", schema.UnknownUnclassified},
		{errors.New("the sky is green"), "", schema.UnknownUnclassified},
	} {
		event := schema.EventFromError(c.err)
		if got := Classify(c.err, ClassifierHints{Transport: c.transport}); got != c.want {
			t.Errorf("%q over %q: got %s, want %s", event.Message, c.transport, got, c.want)
		}
		event.Transport = c.transport
		received, err := schema.ParseEvent(event.Sanitized().AppendJSON(nil))
		if got := Default().Stamp(received).Code; err != nil || got != c.want {
			t.Errorf("%q over the wire: got %s, %v, want %s", event.Message, got, err, c.want)
		}
	}
	if got := Classify(nil, ClassifierHints{}); got != "" {
		t.Errorf("nil: got %s", got)
	}
}

func TestBaseCodesFromAProxysOwnWords(t *testing.T) {
	for want, texts := range map[schema.Code][]string{
		schema.STDIOSpawnENOENT:          {"failed to start stdio transport: executable file not found", "command not found"},
		schema.STDIOSpawnEACCES:          {"failed to start command: permission denied"},
		schema.STDIOExitNonzero:          {"exit status 1"},
		schema.STDIOHandshakeTimeout:     {"handshake timeout", "server did not respond to MCP initialize within 30s"},
		schema.STDIOHandshakeInvalid:     {"invalid handshake", "malformed initialize response"},
		schema.OAuthRefreshExpired:       {"refresh token expired", "refresh_token is expired"},
		schema.OAuthRefresh403:           {"oauth refresh failed: 403 Forbidden", "refresh: invalid_grant"},
		schema.OAuthDiscoveryFailed:      {"OAuth metadata unavailable", "failed to fetch .well-known/oauth-authorization-server", "failed to discover oauth endpoints"},
		schema.OAuthCallbackTimeout:      {"oauth callback timed out", "authorization timeout"},
		schema.OAuthCallbackMismatch:     {"redirect_uri mismatch", "oauth callback mismatch"},
		schema.HTTPDNSFailed:             {"lookup mcp.example.com: no such host"},
		schema.HTTPTLSFailed:             {"tls: handshake failure", "x509: certificate has expired"},
		schema.HTTPUnauth:                {"request failed with status 401", "401 Unauthorized"},
		schema.HTTPForbidden:             {"transport error: request failed with status 403: nope"},
		schema.HTTPNotFound:              {"notification failed with status 404"},
		schema.HTTPServerErr:             {"request failed with status 503", "request failed with status 599"},
		schema.HTTPConnRefuse:            {"connection refused"},
		schema.DockerDaemonDown:          {"docker daemon is not running", "docker.sock: connect: no such file or directory"},
		schema.DockerImagePullFailed:     {"docker pull failed", "manifest unknown"},
		schema.DockerNoPermission:        {"dial unix /var/run/docker.sock: permission denied", "docker: Got permission denied"},
		schema.DockerSnapAppArmor:        {"snap docker is confined by apparmor"},
		schema.ConfigDeprecatedField:     {"deprecated field: top_k", "deprecated configuration", "config field top_k is deprecated"},
		schema.ConfigParseError:          {"failed to parse config file", "config: unmarshal: unexpected end of JSON input"},
		schema.ConfigMissingSecret:       {"missing secret", "secret reference ${keyring:notes} not found", "unresolved secret"},
		schema.QuarantinePendingApproval: {"server is quarantined", "quarantine: tool not approved"},
		schema.QuarantineToolChanged:     {"tool changed since approval", "quarantine: rug pull detected", "tool description changed"},
		schema.NetworkProxyMisconfig:     {"proxyconnect tcp: EOF"},
		schema.NetworkOffline:            {"network is unreachable"},
	} {
		for _, text := range texts {
			if got := Classify(errors.New(text), ClassifierHints{}); got != want {
				t.Errorf("%q: got %s, want %s", text, got, want)
			}
		}
	}
}

func TestDiagnoseHTTPStatusAgreesWithTheRules(t *testing.T) {
	known := 0
	for status := 100; status <= 600; status++ {
		code := DiagnoseHTTPStatus(status)
		if code == "" {
			continue
		}
		known++
		if got := Default().Stamp(schema.Event{HTTPStatus: status}).Code; got != code {
			t.Errorf("%d: an event gets %s, the status %s", status, got, code)
		}
	}
	if known < 100 || DiagnoseHTTPStatus(200) != "" || DiagnoseHTTPStatus(418) != "" {
		t.Errorf("%d statuses are known; 200 gives %q, 418 %q", known, DiagnoseHTTPStatus(200), DiagnoseHTTPStatus(418))
	}
}
