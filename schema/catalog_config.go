package schema

var configCodes = []CatalogEntry{
	{
		Code:        ConfigParseError,
		UserMessage: "The config file has a syntax error, so the client loads none of its servers.",
		FixSteps: []FixStep{
			button("Repair the file's syntax", "config_repair_syntax"),
			command("Show the line and column of the mistake", "mcpx doctor"),
		},
	},
	{
		Code:        "MCPX_CONFIG_INVALID_ENTRY",
		UserMessage: "The config file can be read, but this entry is not written the way that this client expects.",
		FixSteps: []FixStep{
			button("Rewrite the entry as this client expects it", "config_rewrite_entry"),
			command("Show which field is wrong", "mcpx doctor"),
		},
	},
	{
		Code:        "MCPX_CONFIG_COMMAND_HAS_ARGS",
		UserMessage: "Several words stand where the client expects one: clients do not split a command line as a shell does.",
		FixSteps: []FixStep{
			button("Split the line into a command and its arguments", "config_split_command"),
			advice("Keep only the program in command, and make each argument an element of args"),
		},
	},
	{
		Code:        "MCPX_CONFIG_UNEXPANDED_PATH",
		UserMessage: "A ~, a variable or a placeholder reached the server as it was written, because no shell expands it.",
		FixSteps: []FixStep{
			button("Write out the home folder", "config_expand_home"),
			advice("Write the real path or value into the entry"),
		},
	},
	{
		Code:        ConfigMissingSecret,
		UserMessage: "A key, token or other variable that the server needs is not set.",
		FixSteps: []FixStep{
			advice("Set it under env in the server's entry, and restart the client: desktop clients do not read your shell profile"),
		},
	},
	{
		Code: ConfigDeprecatedField, Status: StatusDegraded,
		UserMessage: "The config uses a field that is being phased out.",
		FixSteps: []FixStep{
			button("Replace the field with its successor", "config_migrate_deprecated"),
			command("Show the field, and what replaces it", "mcpx doctor"),
		},
	},
	{
		Code:        "MCPX_CONFIG_BLOCKED_BY_POLICY",
		UserMessage: "A policy of your organization does not allow this server.",
		FixSteps: []FixStep{
			advice("Ask your administrator to add the server to the list of allowed ones"),
		},
	},
	{
		Code: "MCPX_CONFIG_DRIFT", Status: StatusDegraded,
		UserMessage: "The connection that is running differs from the one that is configured.",
		FixSteps: []FixStep{
			restartSession,
			advice("Reload the connection, or restart the proxy, so that it takes up the stored settings"),
		},
	},
}
