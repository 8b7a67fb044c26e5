package api

import (
	"net/http"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/auth"
	"github.com/mcpx-diag/mcpx/internal/buildinfo"
	"github.com/mcpx-diag/mcpx/internal/web"
)

const cookieLasts = 30 * 24 * time.Hour

// authorize finds who calls, by the bearer token or else by the session cookie.
func (s *Server) authorize(c *call, access *access) error {
	if access == nil {
		return nil
	}
	header := c.Header.Get("Authorization")
	scheme, token, _ := strings.Cut(header, " ")
	if strings.EqualFold(scheme, "Bearer") {
		return s.authorizeToken(c, strings.TrimSpace(token), access)
	}
	cookie, err := c.Cookie(s.cookieName)
	if err != nil {
		return unauthorized(c, "send a token as 'Authorization: Bearer TOKEN'; the owner's is in endpoint.json in the data folder")
	}
	// SameSite does not tell ports apart. The guard has refused a foreign Origin; here there must be one.
	if c.Method != http.MethodGet && c.Method != http.MethodHead && c.Header.Get("Origin") == "" {
		return refuse(http.StatusForbidden, "the session cookie allows changes only from the dashboard itself; send a bearer token")
	}
	return s.authorizeToken(c, cookie.Value, access)
}

func (s *Server) authorizeToken(c *call, token string, access *access) error {
	who, known := s.Tokens.Check(token)
	if !known {
		return unauthorized(c, "this token is unknown, or has been revoked; see 'mcpx token list'")
	}
	if !access.allows(who) {
		return refuse(http.StatusForbidden, "this takes the role %s, and %q has the role %s", access.needs, who.Name, who.Role)
	}
	c.token, c.who = token, who
	return nil
}

func unauthorized(c *call, reason string) error {
	c.w.Header().Set("WWW-Authenticate", `Bearer realm="mcpx"`)
	return refuse(http.StatusUnauthorized, "%s", reason)
}

// admitToPage answers a browser that is not signed in with the form, and takes a token out of the address.
func (s *Server) admitToPage(c *call) error {
	query := c.URL.Query()
	var err error
	if !query.Has("token") {
		err = s.authorize(c, readers)
	} else if err = s.authorizeToken(c, query.Get("token"), readers); err == nil {
		s.setCookie(c, c.token, cookieLasts)
		query.Del("token")
		// A relative address holds under a reverse proxy's prefix too.
		c.w.Header().Set("Location", strings.TrimSuffix("./?"+query.Encode(), "?"))
		c.w.WriteHeader(http.StatusSeeOther)
		return errAnswered
	}
	if hasStatus(err, http.StatusUnauthorized) {
		web.SignIn(c.w)
		return errAnswered
	}
	return err
}

func (s *Server) setCookie(c *call, value string, lasts time.Duration) {
	http.SetCookie(c.w, &http.Cookie{
		Name: s.cookieName, Value: value, Path: "/", MaxAge: int(lasts.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: c.TLS != nil || strings.HasPrefix(c.Header.Get("Origin"), "https:") || c.Header.Get("X-Forwarded-Proto") == "https",
	})
}

type sessionRow struct {
	Name    string    `json:"name"`
	Role    auth.Role `json:"role"`
	Version string    `json:"version"`
}

func session(c *call) error {
	return c.answer(http.StatusOK, sessionRow{c.who.Name, c.who.Role, buildinfo.Version()})
}

func (s *Server) signIn(c *call) error {
	s.setCookie(c, c.token, cookieLasts)
	return session(c)
}

func (s *Server) signOut(c *call) error {
	s.setCookie(c, "", -time.Second)
	c.w.WriteHeader(http.StatusNoContent)
	return nil
}
