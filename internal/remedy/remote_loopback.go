package remedy

import "context"

func init() { declare(Remedy{Key: "remote_loopback", Plan: remoteLoopback}) }

func remoteLoopback(_ context.Context, c Case) (Plan, error) {
	return c.moveToAnswer("nothing listens on that port; start the server, or correct the URL")
}
