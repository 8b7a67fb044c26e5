package schema

// Code names a kind of failure: MCPX_<DOMAIN>_<SPECIFIC>. A code is never
// renamed or removed, only deprecated.
type Code string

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
