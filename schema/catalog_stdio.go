package schema

var stdioCodes = []CatalogEntry{
	{
		Code:        STDIOSpawnENOENT,
		UserMessage: "The server's command, or the interpreter that it needs, was not found. Desktop clients often search fewer folders than your terminal does.",
		FixSteps: []FixStep{
			useAbsoluteCommand,
			advice("Install the command, or write its full path in the config and add its interpreter's folder to PATH under env"),
			command("See which command is missing, and where it was looked for", "mcpx doctor"),
			showLastOutput,
		},
	},
	{
		Code:        STDIOSpawnEACCES,
		UserMessage: "The server's command exists, but the system does not allow it to run.",
		FixSteps: []FixStep{
			button("Make the file executable", "stdio_make_executable"),
			advice("Run chmod +x on the file, or make its interpreter the command and the file an argument"),
		},
	},
	{
		Code:        "MCPX_STDIO_SPAWN_EXEC_FORMAT",
		UserMessage: "The system cannot run the server's file: it was built for another system or processor, or it is a script with a missing or damaged #! line.",
		FixSteps: []FixStep{
			button("Repair the script's #! line", "stdio_repair_shebang"),
			command("See which system and processor to download a build for", "uname -sm"),
		},
	},
	{
		Code:        "MCPX_STDIO_CWD_MISSING",
		UserMessage: "The folder that the server should start in does not exist. This is often reported as if the command were missing.",
		FixSteps: []FixStep{
			advice("Create the folder, or correct or remove cwd in the server's entry"),
		},
	},
	{
		Code:        "MCPX_STDIO_WINDOWS_SHIM",
		UserMessage: "Windows could not start the command, because it is a batch or PowerShell script (as npx is) that needs a shell, or because its path was split at a space.",
		FixSteps: []FixStep{
			button("Start the command through cmd /c", "stdio_windows_shim"),
			advice("Set the command to cmd and put /c before the old command in args, or name the real .exe"),
		},
	},
	{
		Code:        "MCPX_STDIO_SHELL_PREFIX_FAILED",
		UserMessage: "The server works when started directly, but fails through the shell prefix or wrapper that the client puts before it.",
		FixSteps: []FixStep{
			button("Start the client with a profile that has no shell prefix", "stdio_safe_profile"),
			advice("Make the prefix run its arguments unchanged and print nothing to stdout, or unset it for this client"),
		},
	},
	{
		Code: STDIOExitNonzero, Symptom: true,
		UserMessage: "The server ended with an error status, and its output does not say why.",
		FixSteps: []FixStep{
			runDoctor,
			showLastOutput,
		},
	},
	{
		Code: "MCPX_STDIO_EXIT_BEFORE_INITIALIZE", Symptom: true,
		UserMessage: "The server ended before it answered the client's first request, and its output does not say why.",
		FixSteps: []FixStep{
			advice("Run the server's command in a terminal: a working server keeps running and waits for input"),
			runDoctor,
			showLastOutput,
		},
	},
	{
		Code: "MCPX_STDIO_CONNECTION_LOST", Symptom: true, Retryable: true,
		UserMessage: "The server was working, and then it ended or closed its connection without saying why.",
		FixSteps: []FixStep{
			restartSession,
			advice("Reconnect the server in your client; if it happens again, run it under mcpx wrap to record its last output"),
		},
	},
	{
		Code: "MCPX_STDIO_KILLED", Retryable: true,
		UserMessage: "Something outside the server ended it with a signal.",
		FixSteps: []FixStep{
			restartSession,
			advice("Look for what ends it: a client's time limit, a supervisor, security software or a shutdown"),
		},
	},
	{
		Code: STDIOHandshakeTimeout, Symptom: true, Retryable: true,
		UserMessage: "The server started, but did not answer the client's first request in time. A first start that downloads packages is a common reason.",
		FixSteps: []FixStep{
			button("Give the server more time to start", "stdio_longer_timeout"),
			command("Find out whether the server is slow or stuck", "mcpx doctor --timeout 2m"),
			advice("Install the package ahead of time, so that nothing is downloaded at start"),
			restartSession,
			showLastOutput,
		},
	},
	{
		Code:        STDIOHandshakeInvalid,
		UserMessage: "The server answered the client's first request with something that is not a valid MCP reply.",
		FixSteps: []FixStep{
			advice("Update the server, and check that the command starts an MCP server that writes one JSON message a line"),
			showLastOutput,
		},
	},
	{
		Code:        "MCPX_STDIO_STDOUT_NOISE",
		UserMessage: "The server, or what launches it, prints logs or a banner to stdout, where the client expects only MCP messages.",
		FixSteps: []FixStep{
			button("Filter the server's output through mcpx wrap", "stdio_wrap_noise"),
			advice("Send the server's logs to stderr, and silence its launcher (npm run --silent, no echo in shell profiles)"),
		},
	},
}
