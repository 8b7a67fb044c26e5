package schema

import (
	"net/url"
	"strings"
)

// EscapeName turns any non-empty name into one subject token: every byte
// outside A-Za-z0-9_- is written %XX.
func EscapeName(name string) string {
	plain := 0
	for plain < len(name) && isTokenByte(name[plain]) {
		plain++
	}
	if plain == len(name) {
		return name
	}
	const hex = "0123456789ABCDEF"
	token := append(make([]byte, 0, len(name)+16), name[:plain]...)
	for _, b := range []byte(name[plain:]) {
		if isTokenByte(b) {
			token = append(token, b)
		} else {
			token = append(token, '%', hex[b>>4], hex[b&15])
		}
	}
	return string(token)
}

// UnescapeName reverses EscapeName. It fails on a % without two hex digits.
func UnescapeName(token string) (string, error) {
	return url.PathUnescape(token)
}

func isTokenByte(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || b == '_' || b == '-'
}

// Domain is the code's second word: "OAUTH" for MCPX_OAUTH_REFRESH_403.
func (c Code) Domain() string {
	domain, _, _ := strings.Cut(strings.TrimPrefix(string(c), "MCPX_"), "_")
	return domain
}

// RawSubject is where a proxy publishes a raw event.
func RawSubject(proxy, server string) string {
	return "mcpx.raw." + EscapeName(proxy) + "." + EscapeName(server)
}

// CodeSubject is where the classifier publishes a failure with its verdict.
func CodeSubject(code Code, proxy, server string) string {
	return "mcpx.code." + EscapeName(code.Domain()) + "." + EscapeName(string(code)) + "." +
		EscapeName(proxy) + "." + EscapeName(server)
}

// StateSubject is where the projector publishes a StateChange.
func StateSubject(status Status, proxy, server string) string {
	return "mcpx.state." + string(status) + "." + EscapeName(proxy) + "." + EscapeName(server)
}
