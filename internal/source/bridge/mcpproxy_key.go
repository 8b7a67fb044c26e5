package bridge

import (
	"cmp"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
)

// WithLocalKey gives an address without a key the one in the config of this
// user's mcpproxy, provided that the address is where that mcpproxy listens.
func WithLocalKey(address Address) Address {
	home, err := os.UserHomeDir()
	if err != nil || address.key != "" {
		return address
	}
	var config struct {
		Listen string
		Key    string `json:"api_key"`
	}
	content, _ := os.ReadFile(filepath.Join(home, ".mcpproxy", "mcp_config.json"))
	if json.Unmarshal(content, &config) != nil {
		return address // the proxy's refusal will say how to give a key
	}
	host, port, _ := net.SplitHostPort(cmp.Or(config.Listen, "127.0.0.1:8080"))
	loopback := []string{"127.0.0.1", "localhost"}
	listensOnLoopback := slices.Contains(loopback, host) || host == "" || host == "0.0.0.0"
	if listensOnLoopback && slices.Contains(loopback, address.url.Hostname()) && port == address.url.Port() {
		address.key = config.Key
	}
	return address
}
