package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"syscall"

	"github.com/mcpx-diag/mcpx/schema"
)

var challengeParameters = regexp.MustCompile(`(\w+)\s*=\s*(?:"([^"]*)"|([^\s,]+))`)

func challengeParameter(header http.Header, name string) string {
	for _, match := range challengeParameters.FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ", "), -1) {
		if strings.EqualFold(match[1], name) {
			return match[2] + match[3]
		}
	}
	return ""
}

// explainRefusal tells a refused credential from an invitation to sign in.
// It only reads metadata: registering a client would write to the server.
func (t Target) explainRefusal(ctx context.Context, own *url.URL, f *Failure) {
	if challengeParameter(f.header, "error") == "insufficient_scope" {
		f.Event.Code, f.Event.Phase = "MCPX_OAUTH_SCOPE", "auth"
		f.Event.Message = fmt.Sprintf("the token lacks a scope that %s needs: %s", shown(own), t.excerpt([]byte(challengeParameter(f.header, "scope"))))
		return
	}
	if f.Event.HTTPStatus != http.StatusUnauthorized {
		return
	}
	f.Event.Phase = "auth"
	for name := range t.Headers {
		if strings.EqualFold(name, "Authorization") {
			f.Event.Code, f.Event.Message = schema.HTTPUnauth, "the server refuses the configured Authorization header: "+f.Event.Message
			return
		}
	}
	discovery := discovery{client: t.newVisitor(ctx, own), server: own}
	defer discovery.client.CloseIdleConnections()
	found, code := discovery.run(ctx, challengeParameter(f.header, "resource_metadata"))
	if f.Hints.OAuth, f.Event.Code = found, code; found == nil {
		f.Event.Message = "the credentials are missing or refused, and nothing points to an OAuth sign-in: " + f.Event.Message
		return
	}
	found.Issuer, found.Problem = t.excerpt([]byte(found.Issuer)), t.excerpt([]byte(found.Problem))
	f.Event.Message = shown(own) + " is reachable, and asks for an OAuth sign-in"
	if found.Problem != "" {
		f.Event.Message = shown(own) + " asks for an OAuth sign-in, but " + found.Problem
	}
}

type discovery struct {
	client *http.Client
	server *url.URL
}

type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
}

type issuerMetadata struct {
	Issuer        string   `json:"issuer"`
	Authorization string   `json:"authorization_endpoint"`
	Token         string   `json:"token_endpoint"`
	Registration  string   `json:"registration_endpoint"`
	ClientIDURLs  bool     `json:"client_id_metadata_document_supported"`
	PKCE          []string `json:"code_challenge_methods_supported"`
}

// run gives no OAuth if the server shows no sign of it.
func (d discovery) run(ctx context.Context, named string) (*OAuth, schema.Code) {
	origin := d.server.Scheme + "://" + d.server.Host
	const wellKnown = "/.well-known/oauth-protected-resource"
	places := []string{origin + wellKnown + strings.TrimRight(d.server.EscapedPath(), "/"), origin + wellKnown}
	if named != "" {
		places = []string{named}
	}
	resource, _ := fetchFirst(ctx, d.client, places, func(m resourceMetadata) bool { return len(m.Issuers) > 0 })
	found := &OAuth{Issuer: origin} // before resource metadata existed, the server's origin was the issuer
	if resource.Issuers != nil {
		found.Issuer = resource.Issuers[0]
	}
	issuer, err := fetchFirst(ctx, d.client, issuerPlaces(found.Issuer), func(m issuerMetadata) bool { return m.Authorization != "" && m.Token != "" })
	found.NeedsClientID = err == nil && issuer.Registration == "" && !issuer.ClientIDURLs
	switch {
	case err != nil && named == "" && resource.Issuers == nil:
		return nil, schema.HTTPUnauth
	case err != nil && ctx.Err() != nil:
		return found, loginRequired // slow metadata is not wrong metadata
	case resource.Resource != "" && !d.isCoveredBy(resource.Resource):
		found.Problem = "its metadata is for another resource, " + resource.Resource
		return found, "MCPX_OAUTH_RESOURCE_MISMATCH"
	case err != nil && resource.Issuers == nil:
		found.Problem = "its resource metadata at " + named + " is missing or names no authorization server"
	case err != nil:
		found.Problem = fmt.Sprintf("the metadata of its authorization server %s cannot be read: %v", found.Issuer, err)
	case resource.Issuers != nil && strings.TrimRight(issuer.Issuer, "/") != strings.TrimRight(found.Issuer, "/"):
		found.Problem = fmt.Sprintf("the metadata of %s names another issuer, %q", found.Issuer, issuer.Issuer)
	case len(issuer.PKCE) == 0:
		found.Problem = "its authorization server " + found.Issuer + " does not announce PKCE (code_challenge_methods_supported)"
	default:
		return found, loginRequired
	}
	return found, schema.OAuthDiscoveryFailed
}

func (d discovery) isCoveredBy(resource string) bool {
	address, err := url.Parse(resource)
	return err == nil && sameOrigin(address, d.server) && strings.HasPrefix(d.server.Path+"/", strings.TrimRight(address.Path, "/")+"/")
}

func issuerPlaces(issuer string) []string {
	address, err := url.Parse(issuer)
	if err != nil {
		return []string{issuer}
	}
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	origin, path := address.Scheme+"://"+address.Host, strings.TrimRight(address.EscapedPath(), "/")
	places := []string{origin + oauth + path, origin + openID + path}
	if path != "" {
		places = append(places, origin+path+openID)
	}
	return places
}

// fetchFirst returns the first usable document, or the first place's error.
func fetchFirst[T any](ctx context.Context, client *http.Client, places []string, usable func(T) bool) (none T, first error) {
	for _, place := range places {
		var document T
		err := fetch(ctx, client, place, &document)
		if err == nil && usable(document) {
			return document, nil
		}
		first = cmp.Or(first, err, errors.New("required fields are missing"))
	}
	return none, first
}

func fetch(ctx context.Context, client *http.Client, place string, document any) error {
	response, err := get(ctx, client, place, "application/json")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %d", response.StatusCode)
	}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(document) != nil {
		return errors.New("it is not the JSON that clients expect")
	}
	return nil
}

func get(ctx context.Context, client *http.Client, place, accept string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, place, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", accept)
	return client.Do(request)
}

// newVisitor makes a client for URLs that the server chose. It sends no
// credentials, and goes no deeper into this network than the server itself is.
func (t Target) newVisitor(ctx context.Context, server *url.URL) *http.Client {
	transport, allowed := t.newTransport(), public
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", server.Hostname())
	for _, address := range addresses {
		allowed = max(allowed, min(depthOf(address), loopback))
	}
	// Behind a proxy we dial only the proxy, and its own rules apply.
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: server}); proxy == nil {
		guard := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
			if to, err := netip.ParseAddrPort(address); err != nil || depthOf(to.Addr()) > allowed {
				return errors.New("the server points to an address inside this network")
			}
			return nil
		}}
		transport.DialContext = guard.DialContext
	}
	return &http.Client{Transport: transport, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return errors.New("too many redirects")
		}
		return nil
	}}
}

// depth says how far inside this network an address is.
type depth int

const (
	public depth = iota
	private
	loopback
	linkLocal
)

func depthOf(address netip.Addr) depth {
	switch address = address.Unmap(); {
	case address.IsLinkLocalUnicast():
		return linkLocal
	case address.IsLoopback() || address.IsUnspecified():
		return loopback
	case address.IsPrivate():
		return private
	}
	return public
}
