package schema

var updateCodes = []CatalogEntry{
	{
		Code: "MCPX_UPDATE_APPCAST_FAILED", Status: StatusDegraded, Retryable: true,
		UserMessage: "The proxy could not check whether it has an update.",
		FixSteps: []FixStep{
			advice("Try again later; the installed version keeps working"),
		},
	},
	{
		Code: "MCPX_UPDATE_DOWNLOAD_FAILED", Status: StatusDegraded, Retryable: true,
		UserMessage: "The proxy could not download its update.",
		FixSteps: []FixStep{
			advice("Check the network and the free disk space, and try again"),
		},
	},
	{
		Code: "MCPX_UPDATE_INSTALL_FAILED", Status: StatusDegraded,
		UserMessage: "The proxy downloaded its update, but could not install it.",
		FixSteps: []FixStep{
			advice("Quit the proxy, and install the new release from its download page"),
		},
	},
	{
		Code: "MCPX_UPDATE_OTHER_FAILED", Status: StatusDegraded,
		UserMessage: "The proxy's update failed for a reason that has no code of its own.",
		FixSteps: []FixStep{
			command("Read what the proxy reported", "mcpx-report events --code MCPX_UPDATE_OTHER_FAILED --limit 1 -o json"),
		},
	},
}
