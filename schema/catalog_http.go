package schema

var httpCodes = []CatalogEntry{
	{
		Code: HTTPDNSFailed, Retryable: true,
		UserMessage: "The host name in the server's URL could not be looked up.",
		FixSteps: []FixStep{
			advice("Check the name's spelling; for an internal host, connect to the VPN first"),
			restartSession,
		},
	},
	{
		Code:        HTTPTLSFailed,
		UserMessage: "No secure connection could be made: the certificate is untrusted, expired or for another host, or the port does not speak TLS.",
		FixSteps: []FixStep{
			advice("Renew the certificate, or trust its issuer with NODE_EXTRA_CA_CERTS or SSL_CERT_FILE; for a local port without TLS, write http://"),
		},
	},
	{
		Code: HTTPConnRefuse, Retryable: true,
		UserMessage: "Nothing is listening at the server's address.",
		FixSteps: []FixStep{
			button("Try the other loopback address", "remote_loopback"),
			advice("Start the server and check the port; if the URL says localhost, try 127.0.0.1"),
			listListeners,
			restartSession,
		},
	},
	{
		Code: "MCPX_HTTP_CONN_RESET", Symptom: true, Retryable: true,
		UserMessage: "The connection to the server was cut while it was in use.",
		FixSteps: []FixStep{
			restartSession,
			advice("Reconnect; if it breaks at regular intervals, raise the idle timeout of the proxy or load balancer in between"),
		},
	},
	{
		Code: "MCPX_HTTP_TIMEOUT", Symptom: true, Retryable: true,
		UserMessage: "The server did not accept the connection, or start its answer, in time.",
		FixSteps: []FixStep{
			advice("Check that no firewall or missing VPN blocks the address"),
			command("Find out whether the server is slow or unreachable", "mcpx doctor --timeout 2m"),
			restartSession,
		},
	},
	{
		Code: "MCPX_HTTP_400", Symptom: true,
		UserMessage: "The server refused the request as malformed, without a reason that mcpx knows.",
		FixSteps: []FixStep{
			command("Read what the server answered", "mcpx-report events --code MCPX_HTTP_400 --limit 1 -o json"),
		},
	},
	{
		Code:        HTTPUnauth,
		UserMessage: "The server wants credentials, and got none or ones that it does not accept.",
		FixSteps: []FixStep{
			advice("Put a valid token in the entry's Authorization header, and check that any variable in it is set for the client"),
		},
	},
	{
		Code:        HTTPForbidden,
		UserMessage: "The server understood the request, but does not allow it.",
		FixSteps: []FixStep{
			advice("Check the token's permissions, and whether the server admits your account and network address"),
		},
	},
	{
		Code:        HTTPNotFound,
		UserMessage: "The host answers, but has nothing at the URL's path.",
		FixSteps: []FixStep{
			findEndpoint,
			advice("Compare the URL with the server's instructions; the path is often /mcp, or /sse for older servers"),
		},
	},
	{
		Code: "MCPX_HTTP_429", Status: StatusDegraded, Retryable: true,
		UserMessage: "The server is limiting how often it may be called.",
		FixSteps: []FixStep{
			advice("Wait as long as its Retry-After header says, then call less often or raise your quota"),
			restartSession,
		},
	},
	{
		Code: HTTPServerErr, Symptom: true, Retryable: true,
		UserMessage: "The server, or a gateway in front of it, failed with an error of its own.",
		FixSteps: []FixStep{
			advice("Try again shortly; if it lasts, read the server's log or its provider's status page"),
			restartSession,
		},
	},
	{
		Code:        "MCPX_HTTP_REDIRECT",
		UserMessage: "The server's URL redirects to another, and the client did not follow it or lost part of the request on the way.",
		FixSteps: []FixStep{
			button("Write the redirect's target into the config", "remote_redirect"),
			advice("Use the final URL; it often differs only in https or a trailing slash"),
		},
	},
	{
		Code:        "MCPX_HTTP_NOT_MCP",
		UserMessage: "The URL answers with something other than MCP, such as a web page or a login form.",
		FixSteps: []FixStep{
			findEndpoint,
			advice("Use the address of the MCP endpoint, not of the product's site, and check that no login page stands in front of it"),
		},
	},
	{
		Code:        "MCPX_HTTP_HOST_REJECTED",
		UserMessage: "The server refuses the host name or origin that it was called with, as a guard against DNS rebinding.",
		FixSteps: []FixStep{
			advice("Add that name to the server's allowed hosts and origins, or call it by a name that it already allows"),
		},
	},
	{
		Code:        "MCPX_HTTP_CORS_BLOCKED",
		UserMessage: "The browser blocked the request, because the server does not allow calls from this page's origin.",
		FixSteps: []FixStep{
			advice("On the server, allow the client's origin and the MCP headers, and expose Mcp-Session-Id"),
		},
	},
}
