package auth

import (
	"io/fs"
	"os"
	"sync"

	"github.com/mcpx-diag/mcpx/internal/datadir"
)

// Checker tells whose a token is. It sees one that is created or revoked at once.
type Checker struct {
	dir datadir.Dir

	mu       sync.Mutex
	read     fs.FileInfo
	byDigest map[string]Identity
}

// NewChecker checks against the credentials of dir.
func NewChecker(dir datadir.Dir) *Checker { return &Checker{dir: dir} }

// Check returns the token's identity. While the credentials cannot be read, no token is good.
func (c *Checker) Check(token string) (Identity, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file := record(c.dir)
	now, err := os.Stat(file.Path)
	if err != nil || token == "" {
		return Identity{}, false
	}
	if c.read == nil || !os.SameFile(c.read, now) || !now.ModTime().Equal(c.read.ModTime()) || now.Size() != c.read.Size() {
		credentials, err := file.Load()
		if err != nil {
			return Identity{}, false
		}
		c.read, c.byDigest = now, map[string]Identity{digest(credentials.Owner): Owner}
		for _, stored := range credentials.Tokens {
			c.byDigest[stored.SHA256] = stored.Identity
		}
	}
	// The time that a look-up by digest takes tells nothing about a secret.
	identity, known := c.byDigest[digest(token)]
	return identity, known
}
