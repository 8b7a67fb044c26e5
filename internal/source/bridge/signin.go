package bridge

import (
	"crypto/sha256"
	"fmt"

	"github.com/mcpx-diag/mcpx/internal/atomicfile"
	"github.com/mcpx-diag/mcpx/schema"
)

// signIn is a sign-in that has begun, and that a person has to finish. The link may be empty.
type signIn struct{ link string }

func (signIn) Error() string { return "the sign-in waits for a person" }

// signInStep tells the person where to go. A link with one-time values must
// stay out of the log, and is of no use without them, so it goes into a file.
func (b *Bridge) signInStep(server, link string) string {
	if link == "" {
		return "finish the sign-in in the browser on the proxy's machine"
	}
	if schema.Redact(link) == link {
		return "open " + link + " and sign in"
	}
	path := b.Dir.Private(fmt.Sprintf("sign-in-%.4x.txt", sha256.Sum256(fmt.Appendf(nil, "%q%q", b.Name, server))))
	err := b.Dir.Create()
	if err == nil {
		err = atomicfile.Write(path, []byte(link+"\n"), 0o600)
	}
	if err != nil {
		return fmt.Sprintf("sign in through the proxy's own web UI, since the link could not be saved (%v)", err)
	}
	return "open the link in " + path + ", on the bridge's machine, and sign in"
}
