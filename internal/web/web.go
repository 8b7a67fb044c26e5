// Package web holds the dashboard: a page of ES modules, served as they are written.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"net/http"
	"path"
	"strings"
	"time"
)

var (
	//go:embed assets
	assets embed.FS

	//go:embed signin/signin.html
	signInMarkup string
	//go:embed signin/signin.css
	signInStyle string
	//go:embed signin/signin.js
	signInScript string
)

// lockdown forbids all that a policy does not allow by name, and any parsing of text as markup.
const lockdown = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; connect-src 'self'"

// The system's own table is not used: some Windows machines call scripts text/plain.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Page serves the dashboard, which loads its files from assets/ beside it.
func Page(w http.ResponseWriter, r *http.Request) { serve(w, r, "index.html") }

// Asset serves the file that the request's path ends with.
func Asset(w http.ResponseWriter, r *http.Request) { serve(w, r, path.Base(r.URL.Path)) }

func serve(w http.ResponseWriter, r *http.Request, name string) {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", lockdown+"; script-src 'self'; style-src 'self'; img-src 'self'")
	header.Set("Cache-Control", "private, no-cache")
	header.Set("ETag", `"`+digest(content)+`"`)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// SignIn answers 401 with a form that trades a token for the session cookie.
// The form is whole in itself, since the dashboard's files need a token too.
func SignIn(w http.ResponseWriter) {
	// A browser hashes after it has made line ends LF, and a checkout may have CRLF.
	style, script := strings.ReplaceAll(signInStyle, "\r", ""), strings.ReplaceAll(signInScript, "\r", "")
	w.Header().Set("Content-Type", contentTypes[".html"])
	w.Header().Set("Content-Security-Policy", lockdown+"; img-src data:"+
		"; script-src 'sha256-"+digest([]byte(script))+"'; style-src 'sha256-"+digest([]byte(style))+"'")
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = strings.NewReplacer("{{style}}", style, "{{script}}", script).WriteString(w, signInMarkup)
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return base64.StdEncoding.EncodeToString(sum[:])
}
