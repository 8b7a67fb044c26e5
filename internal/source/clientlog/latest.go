package clientlog

import "github.com/mcpx-diag/mcpx/internal/clientconfig"

// Latest is the outcome of the client's last try of an entry, if its log shows one.
func Latest(clientconfig.Env, clientconfig.Entry) (Outcome, bool) { return Outcome{}, false }
