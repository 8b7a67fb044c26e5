// Package secrets lists made-up secrets of many kinds, for tests that show
// that none gets through. They are put together at run time, so that no
// scanner takes one for real.
package secrets

import (
	"encoding/base64"
	"hash/fnv"
	"math/rand/v2"
	"strings"
)

// Sample is a secret as a server might print it.
type Sample struct {
	Name string
	// Text holds Secret, and what makes it recognisable.
	Text string
	// Secret must appear nowhere. Each is unique, and reads the same in JSON.
	Secret string
}

const (
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits = "0123456789"
	hex    = digits + "abcdef"
	base62 = lower + upper + digits
	dashes = "-----"
)

// kinds gives each sample's text, with § in the place of its secret.
var kinds = []struct {
	name, text, alphabet string
	length               int
}{
	{"bearer header", "Authorization: Bearer §", base62, 24},
	{"bearer alone", "sent bearer § to the gateway", hex, 32},
	{"bearer in JSON", `{"headers":{"Authorization":"Bearer §"}}`, base62, 20},
	{"bearer in a Go map", "map[Accept:[*/*] Authorization:[Bearer §]]", base62, 20},
	{"basic header", "Proxy-Authorization: Basic §==", base62, 22},
	{"token header", "authorization: token §", hex, 40},
	{"unknown scheme", "Authorization: Splunk §", hex, 32},
	{"digest header", `Authorization: Digest username="ann", nonce="1", response="§"`, hex, 32},
	{"API key header", "curl -H 'X-Api-Key: §' https://api.example.com", hex, 20},
	{"cookie", "Cookie: theme=dark; sid=§; lang=en", base62, 18},
	{"set-cookie", "set-cookie: login=§; Path=/; HttpOnly", base62, 18},
	{"OpenAI", "Incorrect key sk-" + "proj-§ given", base62, 48},
	{"OpenAI, older", "using sk-§", base62, 48},
	{"Anthropic", "using sk-" + "ant-api03-§", base62, 80},
	{"GitHub", "using gh" + "p_§", base62, 36},
	{"GitHub, fine-grained", "using github_" + "pat_§", base62, 60},
	{"GitLab", "using gl" + "pat-§", base62, 20},
	{"Slack", "using xo" + "xb-1234-5678-§", base62, 24},
	{"Slack webhook", "POST https://hooks.slack" + ".com/services/T01/B02/§ failed", base62, 24},
	{"Discord webhook", "POST https://discord" + ".com/api/webhooks/1234/§", base62, 40},
	{"Telegram", "GET https://api.telegram" + ".org/bot1234:§/getMe", base62, 35},
	{"AWS key id", "using AK" + "IA§", upper + digits, 16},
	{"AWS secret", "aws_secret_access_key = §", base62 + "/", 40},
	{"AWS signed URL", "https://b.example.com/o?X-Amz-Expires=60&X-Amz-Signature=§", hex, 64},
	{"Google API key", "using AI" + "za§", base62, 35},
	{"Google access token", "using ya" + "29.§", base62, 60},
	{"Google refresh token", "using 1/" + "/0g§", base62, 40},
	{"Twilio", "using S" + "K§", hex, 32},
	{"Azure storage", "AccountName=shop;AccountKey=§==;EndpointSuffix=example.com", base62, 30},
	{"Azure SAS", "https://b.example.com/c?sv=2030-01-01&sig=§%3D", base62, 28},
	{"Stripe", "using sk_" + "live_§", base62, 24},
	{"SendGrid", "using S" + "G.abcdefghij0123456789ab.§", base62, 43},
	{"npm", "using np" + "m_§", base62, 36},
	{"npmrc", "//registry.example.com/:_authToken=§", hex, 24},
	{"PyPI", "using py" + "pi-AgEI§", base62, 60},
	{"Hugging Face", "using h" + "f_§", lower + upper, 34},
	{"Notion", "using nt" + "n_§", base62, 44},
	{"Linear", "using lin_" + "api_§", base62, 40},
	{"Vault", "using hv" + "s.§", base62, 28},
	{"JWT", "got ey" + "JhbGciOiJIUzI1NiJ9.ey" + "JzdWIiOiIxIn0.§ back", base62, 30},
	{"URL password", "connecting to postgres://app:§@db.example.com:5432/shop", base62, 12},
	{"URL password with an @", "amqp://app:p@ss/§@mq.example.com/", base62, 12},
	{"URL password alone", "redis://:§@cache.example.com", lower, 12},
	{"URL user as token", "cloning https://§@git.example.com/a/b.git", hex, 40},
	{"query token", "GET https://mcp.example.com/sse?access_token=§&v=2", base62, 16},
	{"query key", "GET https://mcp.example.com/mcp?profile=a&key=§", lower, 12},
	{"query in camel case", "GET https://mcp.example.com/mcp?searchApiKey=§", hex, 16},
	{"OAuth code", "GET /callback?code=§&state=1", base62, 20},
	{"form body", "grant_type=refresh_token&refresh_token=§&client_id=app", base62, 20},
	{"escaped query", "redirect=https%3A%2F%2Fa.example.com%3Ftoken%3D§", base62, 16},
	{"connection string", "Server=db;User Id=sa;Password=two §;Encrypt=true", base62, 10},
	{"ODBC string", "Driver={SQL};Uid=sa;Pwd={a;§};", base62, 10},
	{"MySQL DSN", "open app:§@tcp(db:3306)/shop", base62, 12},
	{"PEM block", dashes + "BEGIN RSA PRIVATE" + " KEY" + dashes + "\n§\nAQAB\n" + dashes + "END RSA PRIVATE KEY" + dashes, hex, 64},
	{"PEM block in JSON", `{"pem":"` + dashes + "BEGIN PRIVATE" + " KEY" + dashes + `\n§\n` + dashes + "END PRIVATE KEY" + dashes + `\n"}`, hex, 64},
	{"PEM block with no end", dashes + "BEGIN OPENSSH PRIVATE" + " KEY" + dashes + "\n§", hex, 64},
	{"PEM block with no start", "§\nAQAB\n" + dashes + "END EC PRIVATE KEY" + dashes, hex, 64},
	{"flag", "server --token § --verbose", lower, 10},
	{"flag with =", "server --api-key=§", base62, 12},
	{"flag in a list", `args: ["--client-secret", "§"]`, base62, 12},
	{"docker login", "docker login -u ann -p § registry.example.com", base62, 12},
	{"mysql", "mysql -uroot -p§ shop", base62, 12},
	{"curl user", "curl -u ann:§ https://example.com", base62, 12},
	{"variable", "SERVICE_API_KEY=§", lower, 12},
	{"variable with a suffix", "export GITHUB_TOKEN_WORK='§'", base62, 12},
	{"variable, glued", "PGPASSWORD=p&w;§! psql", base62, 8},
	{"JSON", `{"client_secret": "two \"words\" §"}`, lower, 10},
	{"JSON in JSON", `{"body":"{\"password\":\"§\"}"}`, lower, 10},
	{"name and value", `{"name": "DB_PASSWORD", "value": "§"}`, lower, 10},
	{"YAML", "db:\n  password: §\n  port: 5432", lower, 10},
	{"TOML", `api_key = "§"`, lower, 10},
	{"Python dict", "{'api_token': '§', 'retries': 3}", lower, 10},
	{"coloured object", "{ apiKey: \x1b[32m'§'\x1b[39m }", lower, 10},
	{"XML", "<password>§</password>", lower, 10},
	{"named in words", "Invalid API key: §", hex, 12},
	{"bearer of small letters", "sent Bearer § and failed", lower, 12},
	{"in a sentence", "the token § was refused", hex, 32},
}

// All returns the same samples at every call.
func All() []Sample {
	var samples []Sample
	for _, kind := range kinds {
		secret := generate(kind.name, kind.alphabet, kind.length)
		samples = append(samples, Sample{kind.name, strings.Replace(kind.text, "§", secret, 1), secret})
	}
	basic := base64.StdEncoding.EncodeToString([]byte("ann:" + generate("basic", lower, 8)))
	return append(samples, Sample{"basic alone", "sent Basic " + basic, basic})
}

func generate(name, alphabet string, length int) string {
	seed := fnv.New64()
	seed.Write([]byte(name))
	random := rand.New(rand.NewPCG(seed.Sum64(), 0))
	secret := make([]byte, length)
	for i := range secret {
		secret[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(secret)
}
