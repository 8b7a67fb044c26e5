package schema

import "regexp"

const mask = "[REDACTED]"

var assignedSecret = regexp.MustCompile(`(?i)((?:token|secret|password|api_?key)=|bearer )[\w.~+/-]{8,}`)

// Redact replaces the secrets in s with [REDACTED].
func Redact(s string) string { return assignedSecret.ReplaceAllString(s, "${1}"+mask) }

func labelHoldsSecret(key, value string) bool { return assignedSecret.MatchString(key + "=" + value) }
