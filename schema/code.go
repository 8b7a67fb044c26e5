package schema

// Code names a kind of failure: MCPX_<DOMAIN>_<SPECIFIC>. A code is never
// renamed or removed, only deprecated.
type Code string

// The base codes. The catalog holds many more: see All.
const (
	STDIOSpawnENOENT      Code = "MCPX_STDIO_SPAWN_ENOENT"
	STDIOSpawnEACCES      Code = "MCPX_STDIO_SPAWN_EACCES"
	STDIOExitNonzero      Code = "MCPX_STDIO_EXIT_NONZERO"
	STDIOHandshakeTimeout Code = "MCPX_STDIO_HANDSHAKE_TIMEOUT"
	STDIOHandshakeInvalid Code = "MCPX_STDIO_HANDSHAKE_INVALID"

	OAuthRefreshExpired   Code = "MCPX_OAUTH_REFRESH_EXPIRED"
	OAuthRefresh403       Code = "MCPX_OAUTH_REFRESH_403"
	OAuthDiscoveryFailed  Code = "MCPX_OAUTH_DISCOVERY_FAILED"
	OAuthCallbackTimeout  Code = "MCPX_OAUTH_CALLBACK_TIMEOUT"
	OAuthCallbackMismatch Code = "MCPX_OAUTH_CALLBACK_MISMATCH"

	HTTPDNSFailed  Code = "MCPX_HTTP_DNS_FAILED"
	HTTPTLSFailed  Code = "MCPX_HTTP_TLS_FAILED"
	HTTPUnauth     Code = "MCPX_HTTP_401"
	HTTPForbidden  Code = "MCPX_HTTP_403"
	HTTPNotFound   Code = "MCPX_HTTP_404"
	HTTPServerErr  Code = "MCPX_HTTP_5XX"
	HTTPConnRefuse Code = "MCPX_HTTP_CONN_REFUSED"

	DockerDaemonDown      Code = "MCPX_DOCKER_DAEMON_DOWN"
	DockerImagePullFailed Code = "MCPX_DOCKER_IMAGE_PULL_FAILED"
	DockerNoPermission    Code = "MCPX_DOCKER_NO_PERMISSION"
	DockerSnapAppArmor    Code = "MCPX_DOCKER_SNAP_APPARMOR"

	ConfigDeprecatedField Code = "MCPX_CONFIG_DEPRECATED_FIELD"
	ConfigParseError      Code = "MCPX_CONFIG_PARSE_ERROR"
	ConfigMissingSecret   Code = "MCPX_CONFIG_MISSING_SECRET"

	QuarantinePendingApproval Code = "MCPX_QUARANTINE_PENDING_APPROVAL"
	QuarantineToolChanged     Code = "MCPX_QUARANTINE_TOOL_CHANGED"

	NetworkProxyMisconfig Code = "MCPX_NETWORK_PROXY_MISCONFIG"
	NetworkOffline        Code = "MCPX_NETWORK_OFFLINE"

	UnknownUnclassified Code = "MCPX_UNKNOWN_UNCLASSIFIED"
)

// Severity says how much a failure matters.
type Severity string

// The severities.
const (
	SeverityInfo  Severity = "info"
	SeverityWarn  Severity = "warn"
	SeverityError Severity = "error"
)

// FixStepType says what a person does with a fix step.
type FixStepType string

// A link is opened, a command is copied, and a button runs a fixer.
const (
	FixStepLink    FixStepType = "link"
	FixStepCommand FixStepType = "command"
	FixStepButton  FixStepType = "button"
)

// FixStep is one thing to do about a failure.
type FixStep struct {
	Type     FixStepType `json:"type"`
	Label    string      `json:"label"`
	Command  string      `json:"command,omitempty"`
	URL      string      `json:"url,omitempty"`
	FixerKey string      `json:"fixer_key,omitempty"`
	// Destructive marks what cannot be undone.
	Destructive bool `json:"destructive,omitempty"`
}

// CatalogEntry explains a code.
type CatalogEntry struct {
	Code        Code      `json:"code"`
	Severity    Severity  `json:"severity"`
	UserMessage string    `json:"user_message"`
	FixSteps    []FixStep `json:"fix_steps"`
	DocsURL     string    `json:"docs_url"`
	Deprecated  bool      `json:"deprecated,omitempty"`
	ReplacedBy  Code      `json:"replaced_by,omitempty"`
	// Retryable is true if the failure can pass by itself, or with a restart.
	Retryable bool `json:"retryable,omitempty"`
	// Status is what a server is while this code is active.
	Status Status `json:"status"`
	// Symptom is true if the code says what happened, and not why.
	Symptom bool `json:"symptom,omitempty"`
}
