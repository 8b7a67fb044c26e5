package schema

var protocolCodes = []CatalogEntry{
	{
		Code:        "MCPX_PROTOCOL_TRANSPORT_MISMATCH",
		UserMessage: "Client and server use different transports: Streamable HTTP, the older SSE, or stdio.",
		FixSteps: []FixStep{
			button("Switch to the transport that the server answers on", "remote_transport"),
			advice("Set the entry's type to what the server offers, or start the server in the mode that the entry names"),
		},
	},
	{
		Code:        "MCPX_PROTOCOL_HEADERS_REJECTED",
		UserMessage: "The server refuses a header of the request, such as Accept or Content-Type.",
		FixSteps: []FixStep{
			advice("Update the client, and check that no proxy drops headers; Accept must list application/json and text/event-stream"),
		},
	},
	{
		Code:        "MCPX_PROTOCOL_VERSION_MISMATCH",
		UserMessage: "Client and server have no version of MCP in common.",
		FixSteps: []FixStep{
			advice("Update whichever of the two is older"),
		},
	},
	{
		Code: "MCPX_PROTOCOL_SESSION_LOST", Retryable: true,
		UserMessage: "The server does not know the client's session, usually because it restarted or another replica answered.",
		FixSteps: []FixStep{
			restartSession,
			advice("Reconnect; with several replicas, send each session to the same one or run the server stateless"),
		},
	},
	{
		Code: "MCPX_PROTOCOL_NOT_INITIALIZED", Retryable: true,
		UserMessage: "The server got a request before the handshake had finished, or a second handshake in one session.",
		FixSteps: []FixStep{
			restartSession,
			advice("Reconnect the server in your client, so that it starts a new session"),
		},
	},
	{
		Code:        "MCPX_PROTOCOL_ENDPOINT_ORIGIN_MISMATCH",
		UserMessage: "The SSE server told the client to send its messages to another scheme, host or port, which clients refuse.",
		FixSteps: []FixStep{
			advice("Set the server's public URL to the address that clients use, or have it announce a relative path"),
		},
	},
	{
		Code:        "MCPX_PROTOCOL_METHOD_NOT_FOUND",
		UserMessage: "The server does not have a method or tool that the client asked for.",
		FixSteps: []FixStep{
			advice("Check the tool's name, reconnect to refresh the list of tools, or update the server"),
		},
	},
	{
		Code: "MCPX_PROTOCOL_TOOL_SCHEMA_INVALID", Status: StatusDegraded,
		UserMessage: "The client or the model refuses the name or the input schema of one of the server's tools.",
		FixSteps: []FixStep{
			advice("Update the server, or turn off that tool in the client so that the others work"),
		},
	},
	{
		Code: "MCPX_PROTOCOL_RESPONSE_INVALID", Status: StatusDegraded,
		UserMessage: "The server sent a reply that does not fit MCP or the tool's own output schema.",
		FixSteps: []FixStep{
			advice("Update the server; if it lasts, send the field that the error names to its maintainers"),
		},
	},
	{
		Code: "MCPX_PROTOCOL_REQUEST_TIMEOUT", Status: StatusDegraded, Symptom: true, Retryable: true,
		UserMessage: "The server is connected, but did not answer a request in time.",
		FixSteps: []FixStep{
			advice("Raise the client's timeout for tool calls, or ask for less work in one call"),
			restartSession,
		},
	},
	{
		Code: "MCPX_PROTOCOL_LIMIT_EXCEEDED", Status: StatusDegraded,
		UserMessage: "A message is larger, or the tools are more, than the client or server allows.",
		FixSteps: []FixStep{
			advice("Ask for results in pages, turn off tools that you do not use, or raise the limit"),
		},
	},
}
