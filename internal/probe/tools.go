package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const maxPages = 1000

func (s *Session) listTools(ctx context.Context) ([]Tool, *Failure) {
	if !s.hasTools {
		return nil, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.target.Timeout, errTimeout)
	defer cancel()
	var tools []Tool
	params, seen := object{}, map[string]bool{}
	for range maxPages {
		var page struct {
			Tools      []Tool
			NextCursor *string
		}
		if failure := s.request(ctx, "tools/list", params, &page); failure != nil {
			return nil, failure
		}
		if page.Tools == nil {
			return nil, s.target.invalidReply("tools/list", "has no array of tools")
		}
		tools = append(tools, page.Tools...)
		// An empty cursor is a cursor only in the modern protocol.
		if page.NextCursor == nil || *page.NextCursor == "" && !s.info.Modern() {
			return tools, nil
		}
		if seen[*page.NextCursor] {
			return nil, s.target.invalidReply("tools/list", "repeats a cursor, so the list never ends")
		}
		params["cursor"], seen[*page.NextCursor] = *page.NextCursor, true
	}
	return nil, pinf(limitExceeded, "the list of tools has more than %d pages", maxPages)
}

func (t Target) scrubTools(tools []Tool) []Tool {
	for i, tool := range tools {
		tools[i] = Tool{
			Scrub(tool.Name, t.Secrets), Scrub(tool.Description, t.Secrets),
			t.scrubJSON(tool.InputSchema), t.scrubJSON(tool.OutputSchema),
		}
	}
	return tools
}

// scrubJSON gives valid JSON: a string, if a secret was part of the syntax.
func (t Target) scrubJSON(value json.RawMessage) json.RawMessage {
	scrubbed := Scrub(string(value), t.Secrets)
	switch {
	case scrubbed == string(value):
		return value
	case json.Valid([]byte(scrubbed)):
		return json.RawMessage(scrubbed)
	}
	quoted, _ := json.Marshal(scrubbed)
	return quoted
}

var toolName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,128}$`)

func checkTools(tools []Tool) (problems []string) {
	seen := map[string]bool{}
	for _, tool := range tools {
		report := func(problem string) { problems = append(problems, fmt.Sprintf("tool %q %s", tool.Name, problem)) }
		if !toolName.MatchString(tool.Name) {
			report("has a name that is not 1 to 128 letters, digits, '_', '-' or '.'")
		} else if seen[tool.Name] {
			report("is listed twice")
		}
		seen[tool.Name] = true
		var root object
		if json.Unmarshal(tool.InputSchema, &root) != nil || root["type"] != "object" {
			report(`has no inputSchema of type "object"`)
		} else if problem := checkSchema(root, root, "inputSchema"); problem != "" {
			report("has an invalid schema: " + problem)
		}
		var output any
		if json.Unmarshal(tool.OutputSchema, &output) == nil && output != nil {
			root, _ = output.(object)
			if problem := checkSchema(root, output, "outputSchema"); problem != "" {
				report("has an invalid schema: " + problem)
			}
		}
	}
	return problems
}

var schemaTypes = []any{"object", "array", "string", "number", "integer", "boolean", "null"}

// checkSchema names the first thing in node that no draft of JSON Schema allows.
// It is no full validator: what drafts disagree on would raise false alarms.
func checkSchema(root object, node any, at string) string {
	fields, ok := node.(object)
	if _, isBool := node.(bool); isBool {
		return ""
	} else if !ok {
		return at + " is not an object"
	}
	for _, keyword := range slices.Sorted(maps.Keys(fields)) {
		if problem := checkKeyword(root, keyword, fields[keyword], at+"."+keyword); problem != "" {
			return problem
		}
	}
	return ""
}

func checkKeyword(root object, keyword string, value any, at string) string {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	switch keyword {
	case "type":
		for _, name := range list {
			if text, _ := name.(string); !slices.Contains(schemaTypes, any(text)) {
				return fmt.Sprintf("%s is %v, which is no JSON type", at, name)
			}
		}
	case "required", "enum":
		if !isList {
			return at + " is not an array"
		}
	case "$ref":
		if ref, _ := value.(string); !resolves(root, ref) {
			return fmt.Sprintf("%s points to %s, which is not there", at, ref)
		}
	case "items", "prefixItems", "additionalProperties", "not", "anyOf", "oneOf", "allOf":
		for _, child := range list {
			if problem := checkSchema(root, child, at); problem != "" {
				return problem
			}
		}
	case "properties", "patternProperties", "$defs", "definitions":
		children, ok := value.(object)
		if !ok {
			return at + " is not an object"
		}
		for _, name := range slices.Sorted(maps.Keys(children)) {
			if problem := checkSchema(root, children[name], at+"."+name); problem != "" {
				return problem
			}
		}
	}
	return ""
}

// resolves is false only for a pointer into root that plainly leads nowhere.
// Other references are never fetched.
func resolves(root object, ref string) bool {
	pointer, local := strings.CutPrefix(ref, "#/")
	if !local || strings.ContainsAny(pointer, "~%") {
		return true
	}
	for step := range strings.SplitSeq(pointer, "/") {
		next, found := root[step]
		child, isObject := next.(object)
		if !isObject {
			return found
		}
		root = child
	}
	return true
}
