package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/mcpx-diag/mcpx/internal/atomicfile"
)

const endpointVersion = 1

// ErrNoService means that no `mcpx serve` is ready on the data folder.
var ErrNoService = errors.New("no service is running")

// Endpoint says how to reach the running service.
type Endpoint struct {
	V int `json:"v"`
	// NATSURL holds the owner's credentials.
	NATSURL string `json:"nats_url"`
	HTTPURL string `json:"http_url"`
	// Token is the owner's bearer token for HTTP.
	Token string `json:"token"`
	PID   int    `json:"pid"`
	// Stages and Healing say what that process does, and Rules which files its classifier has loaded.
	Stages  []string `json:"stages"`
	Healing bool     `json:"healing"`
	Rules   []string `json:"rules,omitempty"`
	// Outside is true if NATSURL names a NATS that the service does not run.
	Outside bool `json:"outside_nats,omitempty"`
	// ProxyOnly is true if its credential there is a proxy's, which cannot read the log.
	ProxyOnly bool `json:"proxy_only,omitempty"`
	// CertSHA256 is the fingerprint of the embedded NATS server's certificate,
	// and CAFile the authority of an outside one.
	CertSHA256 string `json:"cert_sha256,omitempty"`
	CAFile     string `json:"ca_file,omitempty"`
}

// ServeLock names the lock of the process that answers for endpoint.json. It
// is apart from the folder's own, so that asking about it gets in nobody's way.
const ServeLock = "serve"

func (d Dir) endpointPath() string { return d.Path("endpoint.json") }

// Serving reports whether a service runs on the folder, ready or not.
func (d Dir) Serving() bool { return d.Held(ServeLock) }

// Endpoint reads endpoint.json. One that a dead service left gives ErrNoService.
func (d Dir) Endpoint() (Endpoint, error) {
	var endpoint Endpoint
	none := fmt.Errorf("%w on %s; start one with 'mcpx serve'", ErrNoService, d)
	if !d.Serving() {
		return endpoint, none
	}
	content, err := os.ReadFile(d.endpointPath())
	if err != nil || json.Unmarshal(content, &endpoint) != nil {
		return endpoint, none
	}
	if endpoint.V > endpointVersion {
		return endpoint, NewerFormat(d.endpointPath(), endpoint.V, endpointVersion)
	}
	return endpoint, nil
}

// WriteEndpoint announces that the service is ready.
func (d Dir) WriteEndpoint(endpoint Endpoint) error {
	endpoint.V, endpoint.PID = endpointVersion, os.Getpid()
	content, err := json.MarshalIndent(endpoint, "", "  ")
	if err != nil {
		return err
	}
	if err := atomicfile.Write(d.endpointPath(), append(content, '\n'), 0o600); err != nil {
		return d.unusable(err)
	}
	return nil
}

// RemoveEndpoint takes the announcement back.
func (d Dir) RemoveEndpoint() { _ = os.Remove(d.endpointPath()) }
