package fakemcp

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"sync"
)

// Streamable serves Streamable HTTP at path. A legacy server keeps sessions,
// which a new handler does not know, and answers in an event stream.
func (s Server) Streamable(path string) http.Handler {
	session := rand.Text()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent := r.Header.Get("Mcp-Session-Id")
		switch {
		case r.URL.Path != path:
			http.NotFound(w, r)
		case r.Method != http.MethodPost:
			http.Error(w, "Method Not Allowed", http.StatusMethodNotAllowed)
		case sent != "" && sent != session:
			http.Error(w, "Session not found", http.StatusNotFound)
		default:
			s.post(w, r, session)
		}
	})
}

func (s Server) post(w http.ResponseWriter, r *http.Request, session string) {
	body, _ := io.ReadAll(r.Body)
	switch reply := s.Answer(body); {
	case reply == nil:
		w.WriteHeader(http.StatusAccepted)
	case s.Modern:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply)
	default:
		w.Header().Set("Mcp-Session-Id", session)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: message\ndata: %s\n\n", reply)
	}
}

// SSE serves the legacy HTTP+SSE transport at path.
func (s Server) SSE(path string) http.Handler {
	var streams sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stream, open := streams.Load(r.URL.Query().Get("stream"))
		switch {
		case r.URL.Path == "/messages" && open:
			body, _ := io.ReadAll(r.Body)
			if reply := s.Answer(body); reply != nil {
				stream.(chan []byte) <- reply
			}
			w.WriteHeader(http.StatusAccepted)
		case r.URL.Path != path:
			http.NotFound(w, r)
		case r.Method != http.MethodGet:
			http.Error(w, "Method Not Allowed", http.StatusMethodNotAllowed)
		default:
			id, replies := rand.Text(), make(chan []byte, 16)
			streams.Store(id, replies)
			defer streams.Delete(id)
			serveStream(w, r, id, replies)
		}
	})
}

func serveStream(w http.ResponseWriter, r *http.Request, id string, replies <-chan []byte) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: endpoint\ndata: /messages?stream=%s\n\n", id)
	for http.NewResponseController(w).Flush() == nil {
		select {
		case reply := <-replies:
			fmt.Fprintf(w, "event: message\ndata: %s\n\n", reply)
		case <-r.Context().Done():
			return
		}
	}
}

// WithToken lets only requests with that bearer token through to next.
func WithToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+token {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
	})
}

// OAuth challenges every request to path, and serves sound metadata for the sign-in.
func OAuth(path string) http.Handler {
	const resourceMetadata = "/.well-known/oauth-protected-resource"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := "http://" + r.Host
		switch r.URL.Path {
		case path:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", origin+resourceMetadata))
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
		case resourceMetadata:
			fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q]}`, origin+path, origin)
		case "/.well-known/oauth-authorization-server":
			fmt.Fprintf(w, `{"issuer":"%s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",`+
				`"registration_endpoint":"%[1]s/register","code_challenge_methods_supported":["S256"]}`, origin)
		default:
			http.NotFound(w, r)
		}
	})
}
