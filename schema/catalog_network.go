package schema

var networkCodes = []CatalogEntry{
	{
		Code:        NetworkProxyMisconfig,
		UserMessage: "The HTTP or SOCKS proxy on the way to the server is set wrongly, cannot be reached, or wants credentials.",
		FixSteps: []FixStep{
			advice("Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY as the client sees them, and list local hosts in NO_PROXY"),
		},
	},
	{
		Code: NetworkOffline, Retryable: true,
		UserMessage: "This machine has no route to the server's network.",
		FixSteps: []FixStep{
			advice("Reconnect to the network or VPN; if only this host fails, check whether it needs IPv6"),
			restartSession,
		},
	},
}
