package probe

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

const loginRequired = "MCPX_OAUTH_LOGIN_REQUIRED"

// signInLines are what mcp-remote says while it leaves initialize unanswered.
var signInLines = [][]byte{
	[]byte("Please authorize this client by visiting"),
	[]byte("Authentication required. Waiting for authorization"),
	[]byte("Waiting for authentication from the server"),
}

// signInWatch reads a child's stderr for signInLines.
type signInWatch struct {
	conn *stdioConn
	// carry is the end of the last chunk, where a line may have begun.
	carry []byte
}

func (w *signInWatch) Write(chunk []byte) (int, error) {
	text := slices.Concat(w.carry, chunk)
	w.carry = text[max(0, len(text)-64):]
	if slices.ContainsFunc(signInLines, func(line []byte) bool { return bytes.Contains(text, line) }) {
		w.carry = nil
		w.conn.suspect(func(string) *Failure {
			failure := pinf(loginRequired, "the server waits for a sign-in in a browser, which its client starts")
			failure.Event.Phase = "auth"
			return failure
		})
	}
	return len(chunk), nil
}

// noBrowser makes Node refuse to hand a sign-in URL to any program: mcp-remote
// has no flag for that, and tries one opener after another. PowerShell gets
// the URL encoded.
const noBrowser = `const children = require("child_process"), spawn = children.spawn;
children.spawn = function (command, args) {
  if (/[?&](response_type|client_id|user_code)=|-EncodedCommand/.test(args)) throw new Error("mcpx opens no browser");
  return spawn.apply(this, arguments);
};
require("module").syncBuiltinESMExports();
`

// forbidBrowser keeps mcp-remote from opening a browser. Call undo once cmd has ended.
func (t Target) forbidBrowser(cmd *exec.Cmd) (undo func(), err error) {
	if !strings.Contains(t.Command+" "+strings.Join(t.Args, " "), "mcp-remote") {
		return func() {}, nil
	}
	script, err := os.CreateTemp("", "mcpx-no-browser-*.cjs")
	if err != nil {
		return func() {}, errors.New("cannot keep mcp-remote from opening a browser: " + err.Error())
	}
	_, err = script.WriteString(noBrowser)
	options := strings.TrimSpace(getenv(t.Env, "NODE_OPTIONS") + " --require " + strconv.Quote(script.Name()))
	cmd.Env = append(cmd.Environ(), "NODE_OPTIONS="+options, "BROWSER=true")
	return func() { _ = os.Remove(script.Name()) }, errors.Join(err, script.Close())
}
