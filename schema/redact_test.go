package schema_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mcpx-diag/mcpx/internal/testrig/secrets"
	"github.com/mcpx-diag/mcpx/schema"
)

func TestRedactRemovesEveryKindOfSecret(t *testing.T) {
	settings := map[string]func(string) string{
		"alone":     func(s string) string { return s },
		"in a log":  func(s string) string { return "starting\r\n" + s + "\r\nError: exit 1" },
		"in a line": func(s string) string { return "request failed (" + s + ") after 3 tries" },
		"coloured":  func(s string) string { return "\x1b[1;31m" + s + "\x1b[0m" },
		"in JSON": func(s string) string {
			quoted, _ := json.Marshal("starting\n" + s)
			return string(quoted)
		},
	}
	for _, sample := range secrets.All() {
		for setting, put := range settings {
			got := schema.Redact(put(sample.Text))
			if strings.Contains(got, sample.Secret[:8]) || strings.Contains(got, sample.Secret[len(sample.Secret)-8:]) {
				t.Errorf("%s, %s: %q", sample.Name, setting, got)
			}
			if setting == "in a log" && !strings.HasSuffix(got, "\r\nError: exit 1") {
				t.Errorf("%s took the next line along: %q", sample.Name, got)
			}
		}
	}
}

func TestRedactKeepsWhatSurroundsASecret(t *testing.T) {
	for _, text := range []string{
		"Authorization: Bearer § was refused",
		`{"Authorization":"Bearer §","Accept":"*/*"}`,
		`{\"token\":\"§\",\"n\":1}`,
		"GET https://example.com/mcp?api_key=§&page=2: 401",
		"postgres://app:§@db:5432/shop refused",
		"server --token § --port 80",
		"(password=§), retrying",
		"GET https://example.com/mcp?token=§: refused",
		"User Id=sa;Password=§;Encrypt=true",
		"curl -H 'Cookie: §' failed",
		"{Host:db Password:§ Port:5432}",
	} {
		secret := "q7w8e9r0t1"
		if strings.Contains(text, "Cookie") {
			secret = `a=b; c="d"`
		}
		got := schema.Redact(strings.Replace(text, "§", secret, 1))
		if want := strings.Replace(text, "§", "[REDACTED]", 1); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

var ordinary = []string{
	"the server requires OAuth reauthentication. Sign in", "token: misconfiguration found", "NOTES_SECRET: NotPresent",
	`SyntaxError: Unexpected token 'S', "Starting s"... is not valid JSON`,
	"Unexpected token: '<'", "Unexpected token < in JSON at position 0", "syntax error near unexpected token `('",
	"KeyError: 'API_KEY'", "API_KEY is not set", "GITHUB_TOKEN: not set", "GITHUB_TOKEN: Required", "token: expired",
	"Missing secret: GITHUB_TOKEN", "missing API key: 'SEARCH_API_KEY'", `variable "API_KEY": must be defined`,
	"API_KEY environment variable is required", "API_KEY= is empty", `env: {"API_KEY": "${API_KEY}"}`, "API_KEY=$API_KEY",
	"TOKEN=%TOKEN%", "${env:API_KEY}", "${API_KEY:?is required}", "set API_KEY=<your key>", "use -e KEY=VALUE",
	`Bearer resource_metadata="https://example.com/.well-known/oauth-protected-resource"`,
	`WWW-Authenticate: Bearer error="invalid_token", error_description="The access token expired"`,
	`{"www-authenticate":"Bearer realm=\"mcp\", scope=\"read\""}`, `Basic realm="intranet"`,
	"Missing Bearer token", "Bearer authentication is required", "Basic authentication failed",
	"Authorization: Bearer ${TOKEN}", "Authorization: Bearer undefined", "Authorization header is missing",
	`{"error":"invalid_token","error_description":"expired"}`, "invalid_token: Signature verification failed",
	"refresh_token: invalid_grant", "cannot refresh token: oauth2: server said 400", "failed to get token: 401 Unauthorized",
	"error getting credentials: exit status 1", "TokenExpiredError: jwt expired", "token_endpoint=https://example.com/token",
	`Post "https://example.com/oauth/token": dial tcp 10.0.0.1:443: i/o timeout`, "max_tokens=4096", `"progressToken": 7`,
	"open /run/secrets/token: permission denied", "TOKEN_FILE=/run/secrets/token", "PWD=/home/ann", "AUTH_MODE=oauth",
	`password authentication failed for user "app"`, "Access denied (using password: YES)", "password: must be longer",
	"option '--token <value>' is required", "--api-key is required", "usage: server [--token TOKEN]", "--token --verbose",
	"--token expects one argument", "[auth] token: refreshing", "docker run -p 80:80 mysql -p 3306",
	"--key ./tls/key.pem", "--no-auth serve", "docker run -u 1000:1000 -i example/auth:1.2.3", "python -u C:\\app\\main.py",
	`    client = Client(api_key=os.environ["API_KEY"])`, "    client = Client(api_key=api_key)", "const token = await getToken();",
	"apiKey: process.env.API_KEY,", `"token": null`, `"API_KEY": "not set"`, "auth::login::run", "secret-manager: command not found",
	"http://localhost:3000/@scope/pkg", "https://registry.example.com/@scope%2fpkg", "ssh://git@git.example.com/a/b",
	"file:///C:/Users/ann/node_modules/@scope/pkg/index.js:10:5", "http://[::1]:8080/a@b", "https://example.com/?code=404",
	"commit 3f786850e387550fdab836ed7e6dc881de23001b", "session 123e4567-e89b-12d3-a456-426614174000 not found",
	"image@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08", "task-runner-for-long-names",
	"pip install sk-learn-extras", "npm_config_registry is unset", "at AbstractSingletonProxyFactoryBean2Impl.create",
	"duplicate key value violates unique constraint", `{"key":"name","code":"MCPX_OAUTH_REFRESH_403"}`,
	"expected -----BEGIN PRIVATE" + " KEY----- at the start", "Passwort: ungültig", "获取 token: 失败", "--- PASS: TestToken",
}

func TestRedactLeavesOrdinaryTextAlone(t *testing.T) {
	for _, text := range ordinary {
		if got := schema.Redact(text); got != text {
			t.Errorf("got  %s\nwant %s", got, text)
		}
	}
	for _, entry := range schema.All() {
		if text := fmt.Sprint(entry); schema.Redact(text) != text {
			t.Errorf("the catalog's own text is changed: %s", schema.Redact(text))
		}
	}
}

func TestRedactDoesNotAllocateForCleanText(t *testing.T) {
	text := strings.Join(ordinary, "\n")
	if n := testing.AllocsPerRun(10, func() { schema.Redact(text) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// trickyText joins the pieces that the redactor reacts to.
func trickyText() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{
		"token", "password", "Authorization", "Bearer", "Basic", "Cookie", "Digest", "key", "--token", "-u", "tcp(", "sk-", "SG",
		"=", ":", " ", ": ", `"`, "'", `\"`, `\`, `\n`, "\n", ",", ";", "&", "?", "@", "://", "/", ".", "[", "]", "{", "}", "<", ">", "</",
		"$", "%", "%3D", "\x1b[", "1m", "[REDACTED]", "abc", "a1b2c3d4e5f6g7h8i9", "é", "\xff", "value",
		"-----BEGIN PRIVATE" + " KEY-----", "-----END PRIVATE KEY-----",
	})
	return rapid.Map(rapid.SliceOfN(pieces, 0, 30), func(parts []string) string { return strings.Join(parts, "") })
}

func TestRedactIsIdempotent(t *testing.T) {
	text := trickyText()
	for seed := range 20000 {
		checkRedact(t, text.Example(seed))
	}
}

func checkRedact(t *testing.T, text string) {
	once := schema.Redact(text)
	if twice := schema.Redact(once); twice != once {
		t.Fatalf("%q\n once: %q\ntwice: %q", text, once, twice)
	}
	if utf8.ValidString(text) && !utf8.ValidString(once) {
		t.Fatalf("%q: a mask splits a character: %q", text, once)
	}
	if kept := "kept line\n"; !strings.HasPrefix(schema.Redact(kept+"!\n"+text), kept) {
		t.Fatalf("%q never settles, so the text before it is lost", text)
	}
}

func FuzzRedact(f *testing.F) {
	for _, sample := range secrets.All() {
		f.Add(sample.Text)
	}
	for _, text := range ordinary {
		f.Add(text)
	}
	f.Fuzz(checkRedact)
}

const traceback = `Traceback (most recent call last):
  File "/home/ann/projects/weather/.venv/bin/weather-server", line 5, in <module>
    from weather_server.main import run
  File "/home/ann/projects/weather/src/weather_server/main.py", line 12, in <module>
    from .client import ForecastClient, load_settings
  File "/home/ann/projects/weather/src/weather_server/client.py", line 3, in <module>
    import httpx
ModuleNotFoundError: No module named 'httpx'
2030-01-02T03:04:05.678Z [weather] [info] Server transport closed unexpectedly, see https://example.com/docs/debugging for what to do next`

func BenchmarkRedact(b *testing.B) {
	for name, text := range map[string]string{"clean": traceback, "one secret": traceback + " token=a1b2c3d4"} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				schema.Redact(text)
			}
		})
	}
}

// BenchmarkRedactHostile shows that the rate stays the same as text that invites rescanning grows.
func BenchmarkRedactHostile(b *testing.B) {
	for _, unit := range []string{"token:", "a://", `key "`, "sg.", "-----BEGIN PRIVATE" + " KEY----- ", "sk-", "cookie:a= ", "key ;"} {
		for _, size := range []int{16 << 10, 1 << 20} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%.8s/%d", unit, size), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					schema.Redact(text)
				}
			})
		}
	}
}
