package probe

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/buildinfo"
)

const (
	modernVersion   = "2026-07-28"
	versionMismatch = "MCPX_PROTOCOL_VERSION_MISMATCH"
	// unsupportedVersion is the error code with which a modern server refuses a revision.
	unsupportedVersion = -32022
)

// legacyVersions are the revisions that open with initialize, newest first.
// The official TypeScript SDK still takes the last, a draft.
var legacyVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"}

func isHandshake(method string) bool { return method == "initialize" || method == "server/discover" }

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

func clientInfo() implementation { return implementation{"mcpx", buildinfo.Version()} }

func modernMeta() object {
	return object{
		"io.modelcontextprotocol/protocolVersion":    modernVersion,
		"io.modelcontextprotocol/clientCapabilities": object{},
		"io.modelcontextprotocol/clientInfo":         clientInfo(),
	}
}

func (s *Session) initialize(ctx context.Context) *Failure {
	var result struct {
		ProtocolVersion string
		Capabilities    object
		ServerInfo      *implementation
	}
	params := object{"protocolVersion": legacyVersions[0], "capabilities": object{}, "clientInfo": clientInfo()}
	if failure := s.request(ctx, "initialize", params, &result); failure != nil {
		return failure.pinVersionRefusal()
	}
	switch {
	case result.ProtocolVersion == "":
		return s.target.invalidReply("initialize", "has no protocolVersion")
	case !slices.Contains(legacyVersions, result.ProtocolVersion):
		return pinf(versionMismatch, "the server offers protocol version %s, which clients do not support (they ask for %s)",
			s.target.excerpt([]byte(result.ProtocolVersion)), legacyVersions[0])
	case result.Capabilities == nil:
		return s.target.invalidReply("initialize", "has no capabilities")
	case result.ServerInfo == nil:
		return s.target.invalidReply("initialize", "has no serverInfo")
	}
	s.agree(result.ProtocolVersion, *result.ServerInfo, result.Capabilities)
	_, failure := s.conn.exchange(ctx, message{Method: "notifications/initialized"})
	return failure
}

func (s *Session) discover(ctx context.Context) *Failure {
	var result struct {
		SupportedVersions []string
		Capabilities      object
		Meta              struct {
			ServerInfo implementation `json:"io.modelcontextprotocol/serverInfo"`
		} `json:"_meta"`
	}
	s.agree(modernVersion, implementation{}, nil)
	if failure := s.request(ctx, "server/discover", nil, &result); failure != nil {
		return failure.pinVersionRefusal()
	}
	switch {
	case len(result.SupportedVersions) == 0:
		return s.target.invalidReply("server/discover", "has no supportedVersions")
	case !slices.Contains(result.SupportedVersions, modernVersion):
		return pinf(versionMismatch, "the server refuses initialize, and supports only protocol version %s",
			s.target.excerpt([]byte(strings.Join(result.SupportedVersions, ", "))))
	}
	s.agree(modernVersion, result.Meta.ServerInfo, result.Capabilities)
	return nil
}

func (s *Session) agree(version string, server implementation, capabilities object) {
	s.info = Info{s.target.excerpt([]byte(server.Name)), s.target.excerpt([]byte(server.Version)), version}
	s.hasTools = capabilities["tools"] != nil
	if remote, ok := s.conn.(*streamableConn); ok {
		remote.version = version
	}
}

func (f *Failure) pinVersionRefusal() *Failure {
	if f.rpc == nil {
		return f
	}
	var data struct{ Supported, SupportedVersions []string }
	_ = json.Unmarshal(f.rpc.Data, &data) // data is optional, and of any shape
	if f.rpc.Code == unsupportedVersion || len(data.Supported)+len(data.SupportedVersions) > 0 {
		f.Event.Code = versionMismatch
	}
	return f
}

// mayBeModern is true if a server without initialize could have failed so.
func (f *Failure) mayBeModern() bool {
	if status := f.Event.HTTPStatus; status != 0 {
		return status == http.StatusBadRequest || status == http.StatusNotFound && f.rpc != nil
	}
	said := f.Event.Message + f.Event.Stderr
	return f.rpc != nil || !f.timedOut && (strings.Contains(said, modernVersion) || strings.Contains(said, "server/discover"))
}
