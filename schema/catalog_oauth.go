package schema

var oauthCodes = []CatalogEntry{
	{
		Code: "MCPX_OAUTH_LOGIN_REQUIRED", Status: StatusNeedsUser,
		UserMessage: "The server needs you to sign in before it can be used.",
		FixSteps: []FixStep{
			signIn,
			advice("Choose this server in your client's MCP settings, and sign in through the browser"),
		},
	},
	{
		Code: "MCPX_OAUTH_REAUTH_REQUIRED", Status: StatusNeedsUser,
		UserMessage: "The server no longer accepts your saved sign-in.",
		FixSteps: []FixStep{
			signIn,
			advice("Clear this server's sign-in in your client, and sign in again"),
		},
	},
	{
		Code: OAuthRefreshExpired, Status: StatusNeedsUser,
		UserMessage: "Your sign-in has expired, and cannot be renewed without you.",
		FixSteps: []FixStep{
			signIn,
			advice("Sign in to this server again from your client"),
		},
	},
	{
		Code: OAuthRefresh403, Status: StatusNeedsUser,
		UserMessage: "The provider refused to renew your sign-in. It may have been revoked, or renewed by another client.",
		FixSteps: []FixStep{
			signIn,
			advice("Sign in again from your client, and do not share one saved sign-in between clients"),
		},
	},
	{
		Code:        OAuthDiscoveryFailed,
		UserMessage: "The client could not find out where to sign in, because the server's OAuth metadata is missing or invalid.",
		FixSteps: []FixStep{
			advice("On the server, check /.well-known/oauth-protected-resource and the authorization server that it names"),
		},
	},
	{
		Code:        "MCPX_OAUTH_REGISTRATION_FAILED",
		UserMessage: "The sign-in provider does not know this client, and did not let it register itself.",
		FixSteps: []FixStep{
			advice("Register an OAuth application with the provider, and put its client id in the server's entry"),
		},
	},
	{
		Code: OAuthCallbackTimeout, Retryable: true,
		UserMessage: "The sign-in was started, but the browser did not return to the client in time.",
		FixSteps: []FixStep{
			signIn,
			advice("Sign in again and finish in the browser; over SSH or in a container, forward the callback port first"),
		},
	},
	{
		Code:        OAuthCallbackMismatch,
		UserMessage: "The sign-in returned to an address, or with a state, other than the one expected.",
		FixSteps: []FixStep{
			advice("Register the client's exact redirect URI with the provider, give the client a fixed callback port, and close older sign-in tabs"),
		},
	},
	{
		Code: "MCPX_OAUTH_CALLBACK_PORT_IN_USE", Retryable: true,
		UserMessage: "The client cannot open the local port on which it waits for the browser.",
		FixSteps: []FixStep{
			advice("End the other sign-in or copy of the client, or choose another callback port"),
			listListeners,
		},
	},
	{
		Code:        "MCPX_OAUTH_TOKEN_EXCHANGE_FAILED",
		UserMessage: "The sign-in passed in the browser, but the provider then gave the client no token.",
		FixSteps: []FixStep{
			advice("Check the client id and secret, and that the provider supports PKCE; then sign in again"),
		},
	},
	{
		Code:        "MCPX_OAUTH_SCOPE",
		UserMessage: "The sign-in asks for permissions that do not exist, or lacks one that the server needs.",
		FixSteps: []FixStep{
			signIn,
			advice("Set the scopes that the server's instructions name, and sign in again"),
		},
	},
	{
		Code:        "MCPX_OAUTH_RESOURCE_MISMATCH",
		UserMessage: "The token or the OAuth metadata is for another address than the server's URL.",
		FixSteps: []FixStep{
			advice("Use exactly the URL that the server's metadata gives as its resource, path and trailing slash included"),
		},
	},
}
