package schema

var packageCodes = []CatalogEntry{
	{
		Code:        "MCPX_PACKAGE_NOT_FOUND",
		UserMessage: "The package runner found no package of that name and version.",
		FixSteps: []FixStep{
			advice("Compare the name, scope and version with the server's install instructions; npx runs npm packages, and uvx Python ones"),
		},
	},
	{
		Code:        "MCPX_PACKAGE_NO_EXECUTABLE",
		UserMessage: "The package exists, but has no program of the name that the runner tried.",
		FixSteps: []FixStep{
			advice("Name the package and its program separately, with --from for uvx or --package for npx"),
		},
	},
	{
		Code:        "MCPX_PACKAGE_INSTALL_FAILED",
		UserMessage: "The server's package could not be resolved, built or installed.",
		FixSteps: []FixStep{
			advice("Run the server's command in a terminal to see the whole log, and install the build tools that it asks for"),
		},
	},
	{
		Code:        "MCPX_PACKAGE_CACHE_CORRUPT",
		UserMessage: "The package runner's cached copy of the server is incomplete or cannot be written.",
		FixSteps: []FixStep{
			button("Set the damaged cache entry aside", "package_reset_cache"),
			advice("Remove the cache folder that the error names; the runner downloads the package again"),
		},
	},
	{
		Code:        "MCPX_PACKAGE_REGISTRY_AUTH",
		UserMessage: "The package registry refused the runner's credentials.",
		FixSteps: []FixStep{
			advice("Log in to the registry again, or remove the outdated token from .npmrc or the index URL"),
			showRegistry,
		},
	},
	{
		Code: "MCPX_PACKAGE_REGISTRY_UNREACHABLE", Retryable: true,
		UserMessage: "The package runner cannot reach its registry.",
		FixSteps: []FixStep{
			advice("Check the network; behind a company proxy, set HTTPS_PROXY and its CA certificate under env"),
			showRegistry,
			restartSession,
		},
	},
	{
		Code:        "MCPX_PACKAGE_RUNNER_ENV_MISSING",
		UserMessage: "The package runner needs a variable or folder that the client does not pass on to its servers.",
		FixSteps: []FixStep{
			advice("Set the missing variable, such as HOME or APPDATA, under env in the server's entry"),
		},
	},
}
