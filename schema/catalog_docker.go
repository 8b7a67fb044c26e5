package schema

var dockerCodes = []CatalogEntry{
	{
		Code:        "MCPX_DOCKER_CLI_NOT_FOUND",
		UserMessage: "The client cannot find the docker command.",
		FixSteps: []FixStep{
			useAbsoluteCommand,
			link("Install Docker, or write its full path as the command", "https://docs.docker.com/get-started/get-docker/"),
		},
	},
	{
		Code: DockerDaemonDown, Retryable: true,
		UserMessage: "Docker is installed, but not running.",
		FixSteps: []FixStep{
			command("Start Docker Desktop", "docker desktop start"),
			command("Or, on Linux, start the Docker service", "sudo systemctl start docker"),
			restartSession,
		},
	},
	{
		Code:        DockerNoPermission,
		UserMessage: "Your user is not allowed to use Docker.",
		FixSteps: []FixStep{
			command("Join the docker group, which is as powerful as root, then log out and in", `sudo usermod -aG docker "$USER"`),
			link("Or run Docker without root", "https://docs.docker.com/engine/security/rootless/"),
		},
	},
	{
		Code:        DockerImagePullFailed,
		UserMessage: "Docker could not download the server's image.",
		FixSteps: []FixStep{
			advice("Check the image's name and tag, and pull it in a terminal to see the whole error"),
			command("Log in, if the image is private or you hit a rate limit", "docker login"),
		},
	},
	{
		Code:        "MCPX_DOCKER_PLATFORM_MISMATCH",
		UserMessage: "The server's image has no build for this machine's processor.",
		FixSteps: []FixStep{
			advice("Use a tag that is built for it, or add --platform linux/amd64 after run to emulate another"),
		},
	},
	{
		Code:        DockerSnapAppArmor,
		UserMessage: "Docker was installed as a snap, whose AppArmor rules block this container.",
		FixSteps: []FixStep{
			link("Replace the snap with Docker's own packages", "https://docs.docker.com/engine/install/"),
		},
	},
	{
		Code:        "MCPX_DOCKER_EXEC_NOT_FOUND",
		UserMessage: "The command that the container should run is not in its image.",
		FixSteps: []FixStep{
			advice("Use an image that has the command, and check that Docker's own flags stand before the image's name"),
		},
	},
	{
		Code:        "MCPX_DOCKER_OCI_RUNTIME",
		UserMessage: "Docker's container runtime could not start the container.",
		FixSteps: []FixStep{
			command("Read the runtime's own message", "mcpx-report events --code MCPX_DOCKER_OCI_RUNTIME --limit 1 -o json"),
			command("Look for warnings about this Docker installation", "docker info"),
		},
	},
	{
		Code:        "MCPX_DOCKER_MOUNT_INVALID",
		UserMessage: "A folder that should be mounted into the container is missing, not shared with Docker, or written wrongly.",
		FixSteps: []FixStep{
			advice("Give the mount an absolute path that exists; in Docker Desktop, also allow it under File sharing"),
		},
	},
	{
		Code:        "MCPX_DOCKER_NAME_CONFLICT",
		UserMessage: "A container with the name that this server uses already exists.",
		FixSteps: []FixStep{
			repairDockerFlags,
			advice("Remove --name from args and add --rm, so that each start gets a container of its own"),
			listContainers,
		},
	},
	{
		Code:        "MCPX_DOCKER_RUN_FLAGS",
		UserMessage: "The flags of docker run are malformed, or do not suit a server that talks over stdin and stdout.",
		FixSteps: []FixStep{
			repairDockerFlags,
			advice("Use run -i --rm, without -t or -d, and make each flag and value an element of args"),
		},
	},
	{
		Code: "MCPX_DOCKER_CONTAINER_NOT_RUNNING", Retryable: true,
		UserMessage: "The server runs through docker exec, and that container is stopped or does not exist.",
		FixSteps: []FixStep{
			advice("Start the container before the client, or correct its name in args"),
			listContainers,
			restartSession,
		},
	},
	{
		Code:        "MCPX_DOCKER_PLUGIN_NOT_FOUND",
		UserMessage: "Docker cannot find the plugin, such as mcp or compose, that starts this server.",
		FixSteps: []FixStep{
			advice("Install the plugin; if it works in a terminal, set HOME (on Windows, ProgramFiles and ProgramData) under env"),
			command("List the plugins that Docker finds", "docker info"),
		},
	},
}
