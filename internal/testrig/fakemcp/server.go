// Package fakemcp is an MCP server for tests, with faults on demand. It is an
// http.Handler for Streamable HTTP and legacy SSE, and Program serves it on stdio.
//
// Its tools are echo {text}, pid, getenv {name}, sleep {ms}, and on stdio
// exit {code, text}, which writes text to stderr and ends without an answer.
package fakemcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
)

// Program is the package of the stdio server, for testrig.Binary.
const Program = "./internal/testrig/fakemcp/cmd/fakemcp"

const modernVersion = "2026-07-28"

// Server answers MCP requests. Its zero value is a healthy server.
type Server struct {
	// Version, if set, is the only protocol revision that it offers.
	Version string
	// Modern makes it refuse initialize and serve server/discover.
	Modern bool
	// Description replaces that of the echo tool.
	Description string
	// Tools, if set, is the JSON array that tools/list returns.
	Tools string
	// PageSize splits tools/list into pages.
	PageSize int
	// Ignore and Refuse name a method that gets no answer, or an error.
	Ignore, Refuse string
	// Call, if set, gives the text that a tool call returns.
	Call func(tool string, arguments json.RawMessage) string
}

type object = map[string]any

type request struct {
	ID     json.RawMessage
	Method string
	Params struct {
		ProtocolVersion, Cursor, Name string
		Arguments                     json.RawMessage
		Meta                          object `json:"_meta"`
	}
}

// Answer returns the reply to one JSON-RPC message, or nil if it gets none.
func (s Server) Answer(message []byte) []byte {
	var r request
	if json.Unmarshal(message, &r) != nil || r.ID == nil || r.Method == "" || r.Method == s.Ignore {
		return nil
	}
	key, value := s.dispatch(r)
	reply, _ := json.Marshal(object{"jsonrpc": "2.0", "id": r.ID, key: value})
	return reply
}

func (s Server) dispatch(r request) (key string, value object) {
	info, capabilities := object{"name": "fakemcp", "version": "1.0.0"}, object{"tools": object{}}
	switch {
	case r.Method == s.Refuse:
		return "error", object{"code": -32603, "message": "Internal error"}
	case s.Modern && r.Params.Meta["io.modelcontextprotocol/protocolVersion"] != modernVersion:
		return "error", object{"code": -32022, "message": "Unsupported protocol version", "data": object{"supported": []string{modernVersion}}}
	case s.Modern && r.Method == "server/discover":
		return "result", object{
			"resultType": "complete", "supportedVersions": []string{modernVersion}, "capabilities": capabilities,
			"_meta": object{"io.modelcontextprotocol/serverInfo": info},
		}
	case r.Method == "initialize":
		return "result", object{"protocolVersion": cmp.Or(s.Version, r.Params.ProtocolVersion), "capabilities": capabilities, "serverInfo": info}
	case r.Method == "ping" && !s.Modern:
		return "result", object{}
	case r.Method == "tools/list":
		return "result", s.page(r.Params.Cursor)
	case r.Method == "tools/call":
		return "result", object{"content": []object{{"type": "text", "text": s.call(r.Params.Name, r.Params.Arguments)}}}
	}
	return "error", object{"code": -32601, "message": "Method not found"}
}

func (s Server) page(cursor string) object {
	var tools []any
	for _, name := range []string{"echo", "pid", "getenv", "sleep", "exit"} {
		description := "A tool for tests."
		if name == "echo" {
			description = cmp.Or(s.Description, "Returns its text.")
		}
		tools = append(tools, object{"name": name, "description": description, "inputSchema": object{"type": "object"}})
	}
	if s.Tools != "" {
		tools = nil
		if err := json.Unmarshal([]byte(s.Tools), &tools); err != nil {
			panic(err)
		}
	}
	first, _ := strconv.Atoi(cursor)
	if end := first + s.PageSize; s.PageSize > 0 && end < len(tools) {
		return object{"tools": tools[first:end], "nextCursor": strconv.Itoa(end)}
	}
	return object{"tools": slices.Clip(tools[first:])}
}

func (s Server) call(tool string, raw json.RawMessage) string {
	if s.Call != nil {
		return s.Call(tool, raw)
	}
	var arguments struct {
		Text, Name string
		MS, Code   int
	}
	_ = json.Unmarshal(raw, &arguments) // absent arguments are zero
	switch tool {
	case "pid":
		return strconv.Itoa(os.Getpid())
	case "getenv":
		return os.Getenv(arguments.Name)
	case "sleep":
		time.Sleep(time.Duration(arguments.MS) * time.Millisecond)
	case "exit":
		fmt.Fprintln(os.Stderr, arguments.Text)
		os.Exit(arguments.Code)
	}
	return arguments.Text
}
