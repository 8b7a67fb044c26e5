package monitor

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpx-diag/mcpx/internal/probe"
)

// DefaultInterval is the time between two checks of a connection that names none.
const DefaultInterval = 15 * time.Second

const shortestInterval = 100 * time.Millisecond

// Connection says how to reach a server: by Command or by URL.
type Connection struct {
	Description string `json:"description,omitempty"`
	// Transport is "stdio", "http" or "sse". If empty, a URL gets HTTP, then SSE.
	Transport string `json:"transport,omitempty"`

	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	// Env goes on top of the service's environment.
	Env map[string]string `json:"env,omitempty"`
	Dir string            `json:"cwd,omitempty"`

	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`

	Interval Duration `json:"interval,omitempty"`
	Timeout  Duration `json:"timeout,omitempty"`
}

// Duration is stored as text, such as "30s".
type Duration time.Duration

// MarshalText writes the duration as Go does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reverses MarshalText.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// connectionOf reads the config of schema.ConnectionManager, whose keys are those of Connection's JSON.
func connectionOf(config map[string]any) (c Connection, err error) {
	encoded, err := json.Marshal(config)
	if err != nil {
		return c, err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	return c, decoder.Decode(&c)
}

var headerName = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")

// check names no value in its errors, since any may be a secret.
func (c Connection) check() error {
	address, err := url.Parse(c.URL)
	remote := c.URL != ""
	switch {
	case remote == (c.Command != ""):
		return errors.New("a connection needs either a URL or a command")
	case remote && (err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https"):
		return errors.New("the URL must start with http:// or https:// and name a host; put a command after --")
	case remote && (!slices.Contains([]string{"", probe.HTTP, probe.SSE}, c.Transport) || len(c.Args) > 0 || c.Dir != ""):
		return errors.New("a URL takes the transport http or sse, and neither arguments nor a working directory")
	case !remote && (!slices.Contains([]string{"", probe.Stdio}, c.Transport) || len(c.Headers) > 0):
		return errors.New("a command takes the transport stdio, and no headers")
	case c.Interval != 0 && time.Duration(c.Interval) < shortestInterval:
		return fmt.Errorf("the interval must be %s or more", shortestInterval)
	case c.Timeout < 0:
		return errors.New("the timeout must be above zero")
	}
	for name, value := range c.Headers {
		if !headerName.MatchString(name) || strings.ContainsAny(value, "\r\n\x00") {
			return errors.New("a header must be written as 'Name: value', on one line")
		}
	}
	return nil
}

func (c Connection) fingerprint() string {
	encoded, _ := json.Marshal(c) // strings and durations always encode
	return fmt.Sprintf("%.12x", sha256.Sum256(encoded))
}

func (c Connection) interval() time.Duration {
	return cmp.Or(time.Duration(c.Interval), DefaultInterval)
}

func (c Connection) transport() string {
	if c.URL == "" {
		return probe.Stdio
	}
	return cmp.Or(c.Transport, probe.HTTP)
}

func (c Connection) target() probe.Target {
	// The service's own settings hold its credentials, which no server is to get.
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "MCPX_") })
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		env = append(env, name+"="+c.Env[name])
	}
	var headers []string
	for name, value := range c.Headers {
		headers = append(headers, name+"="+value)
	}
	return probe.Target{
		Transport: c.transport(), SSEFallback: c.Transport == "",
		Command: c.Command, Args: c.Args, Env: env, Dir: c.Dir, URL: c.URL, Headers: c.Headers,
		Timeout: time.Duration(c.Timeout), InstallTimeout: 2 * time.Minute,
		Secrets: probe.SecretsIn(append(headers, env...), append([]string{c.URL}, c.Args...)),
	}
}

// shown is the program or the address, without the parts that tend to hold secrets.
func (c Connection) shown() string {
	if address, err := url.Parse(c.URL); err == nil && c.URL != "" {
		return address.Scheme + "://" + address.Host + address.EscapedPath()
	}
	return c.Command
}
