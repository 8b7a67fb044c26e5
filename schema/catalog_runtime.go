package schema

var runtimeCodes = []CatalogEntry{
	{
		Code:        "MCPX_RUNTIME_MODULE_MISSING",
		UserMessage: "The server needs a module that is not installed where it runs.",
		FixSteps: []FixStep{
			advice("Install the server's dependencies, and point the command at the interpreter or virtual environment that has them"),
		},
	},
	{
		Code:        "MCPX_RUNTIME_ENTRY_MISSING",
		UserMessage: "The script, jar or project folder that the server is started from does not exist.",
		FixSteps: []FixStep{
			advice("Build the project, and write the file's absolute path in args: clients do not start servers in your current folder"),
		},
	},
	{
		Code:        "MCPX_RUNTIME_VERSION",
		UserMessage: "The server does not support the version of Node, Python, Java or .NET that ran it.",
		FixSteps: []FixStep{
			button("Use a newer runtime that is already installed", "runtime_newer_version"),
			advice("Install a version that the server supports, and write its full path as the command"),
		},
	},
	{
		Code:        "MCPX_RUNTIME_DEPENDENCY_INCOMPATIBLE",
		UserMessage: "One of the server's dependencies is installed in a version that the server was not written for.",
		FixSteps: []FixStep{
			button("Pin the MCP SDK to a version that the server works with", "package_pin_sdk"),
			advice("Update the server, or pin the dependency to the last version that worked"),
		},
	},
	{
		Code:        "MCPX_RUNTIME_NATIVE_LIBRARY",
		UserMessage: "A compiled library that the server loads is missing, or was built for another runtime or processor.",
		FixSteps: []FixStep{
			advice("Install the library, or reinstall the server with the same runtime that the client starts it with"),
		},
	},
	{
		Code:        "MCPX_RUNTIME_BAD_ARGUMENTS",
		UserMessage: "The server refused its command line.",
		FixSteps: []FixStep{
			advice("Compare args with the server's --help, and check that each folder named there exists"),
		},
	},
	{
		Code:        "MCPX_RUNTIME_FILE_ACCESS",
		UserMessage: "The server is not allowed to read or write a file or folder that it needs.",
		FixSteps: []FixStep{
			advice("Grant access to that path, or give the server a writable working folder: some clients start it in /"),
		},
	},
	{
		Code: "MCPX_RUNTIME_PORT_IN_USE", Retryable: true,
		UserMessage: "The server cannot open its port, because another program has it, often an earlier copy of the same server.",
		FixSteps: []FixStep{
			advice("End the other program, or give this server another port"),
			listListeners,
			restartSession,
		},
	},
	{
		Code: "MCPX_RUNTIME_RESOURCE_LOCKED", Retryable: true,
		UserMessage: "Another process holds a lock file, database or browser profile that the server needs for itself.",
		FixSteps: []FixStep{
			advice("End the other copy, which a second client may have started, or give each copy a data folder of its own"),
			restartSession,
		},
	},
	{
		Code: "MCPX_RUNTIME_OUT_OF_MEMORY", Retryable: true,
		UserMessage: "The server ran out of memory.",
		FixSteps: []FixStep{
			advice("Raise its limit (--max-old-space-size for Node, -Xmx for Java, --memory for Docker), or ask it for less at once"),
			restartSession,
		},
	},
	{
		Code: "MCPX_RUNTIME_RESOURCE_EXHAUSTED", Retryable: true,
		UserMessage: "The machine ran out of disk space, open files, processes or file watchers.",
		FixSteps: []FixStep{
			advice("Free what ran out, or raise its limit"),
			command("Show free disk space and the current limits", "df -h; ulimit -a"),
			restartSession,
		},
	},
	{
		Code:        "MCPX_RUNTIME_ENCODING",
		UserMessage: "The server failed on text that does not fit the system's character encoding.",
		FixSteps: []FixStep{
			button("Switch Python to UTF-8 for this server", "runtime_python_utf8"),
			advice("Make the server use UTF-8: set PYTHONUTF8=1 or LANG=C.UTF-8 under env"),
		},
	},
	{
		Code: "MCPX_RUNTIME_BACKEND_UNREACHABLE", Retryable: true,
		UserMessage: "The server runs, but cannot reach what it works with, such as its database, editor, browser or API.",
		FixSteps: []FixStep{
			advice("Start that backend, and check its address in the server's settings; in a container, localhost is the container itself"),
			restartSession,
		},
	},
	{
		Code:        "MCPX_RUNTIME_BACKEND_AUTH",
		UserMessage: "The server runs, but the service behind it refuses its key or password.",
		FixSteps: []FixStep{
			advice("Replace the key or password in the server's settings, and check that it has the rights that the server needs"),
		},
	},
	{
		Code:        "MCPX_RUNTIME_CRASH",
		UserMessage: "The server crashed in its own code.",
		FixSteps: []FixStep{
			advice("Update the server; if it still crashes, send the stack trace to its maintainers"),
			showLastOutput,
		},
	},
}
