package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/schema"
)

// ServiceName is the NATS user of the stages inside `mcpx serve`.
const ServiceName = "mcpx"

// SecretPrefix starts every secret.
const SecretPrefix = "mcpx_"

// Token is a credential as it is stored: without its secret.
type Token struct {
	Identity
	Created time.Time `json:"created"`
	// SHA256 of the secret is for HTTP. Bcrypt is the only hash that NATS takes.
	SHA256 string `json:"sha256"`
	Bcrypt string `json:"bcrypt"`
}

// Credentials are all that a data folder knows of who may connect.
type Credentials struct {
	// Owner and Service are secrets in the clear, since local commands connect with them.
	Owner   string  `json:"owner"`
	Service string  `json:"service"`
	Tokens  []Token `json:"tokens"`
}

func record(dir datadir.Dir) datadir.Record[Credentials] {
	return datadir.Record[Credentials]{Path: dir.Private("tokens.json"), Version: 1}
}

// Load reads the folder's credentials, and makes the built-in ones on first use.
func Load(dir datadir.Dir) (Credentials, error) {
	credentials, err := record(dir).Load()
	if err != nil || credentials.Owner != "" && credentials.Service != "" {
		return credentials, err
	}
	return update(dir, func(*Credentials) error { return nil })
}

// Tokens lists the folder's tokens, and writes nothing.
func Tokens(dir datadir.Dir) ([]Token, error) {
	credentials, err := record(dir).Load()
	return credentials.Tokens, err
}

func update(dir datadir.Dir, change func(*Credentials) error) (Credentials, error) {
	if err := dir.Create(); err != nil {
		return Credentials{}, err
	}
	return record(dir).Update(func(c *Credentials) error {
		if c.Owner == "" || c.Service == "" {
			c.Owner, c.Service = newSecret(), newSecret()
		}
		return change(c)
	})
}

var tokenName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Create adds a token and returns its secret, which is not stored.
func Create(dir datadir.Dir, identity Identity) (secret string, err error) {
	if err := identity.check(); err != nil {
		return "", err
	}
	secret = newSecret()
	// The secret has 130 random bits, so a slow hash would only slow down logins.
	hashed, err := bcrypt.GenerateFromPassword([]byte(secret), bcrypt.MinCost)
	if err != nil {
		return "", err
	}
	_, err = update(dir, func(c *Credentials) error {
		if c.find(identity.Name) >= 0 {
			return fmt.Errorf("a token named %s exists; revoke it first, or pick another name", identity.Name)
		}
		c.Tokens = append(c.Tokens, Token{identity, time.Now().UTC().Truncate(time.Second), digest(secret), string(hashed)})
		return nil
	})
	return secret, err
}

func (i Identity) check() error {
	switch {
	case !tokenName.MatchString(i.Name):
		return fmt.Errorf("%q cannot name a token: use up to 64 letters, digits, - and _", i.Name)
	case i.Name == OwnerName || i.Name == ServiceName:
		return fmt.Errorf("the name %s is taken by a built-in credential; pick another", i.Name)
	case (i.Role == Proxy) != (len(i.Proxies) > 0):
		return errors.New("only a token with the role proxy takes --proxy")
	}
	for _, proxy := range i.Proxies {
		if err := schema.CheckName(proxy); err != nil {
			return fmt.Errorf("bad proxy name: %w", err)
		}
	}
	return nil
}

// Revoke removes a token.
func Revoke(dir datadir.Dir, name string) error {
	_, err := update(dir, func(c *Credentials) error {
		at := c.find(name)
		if at < 0 {
			return fmt.Errorf("there is no token named %q; 'mcpx token list' shows them", name)
		}
		c.Tokens = slices.Delete(c.Tokens, at, at+1)
		return nil
	})
	return err
}

func (c *Credentials) find(name string) int {
	return slices.IndexFunc(c.Tokens, func(t Token) bool { return t.Name == name })
}

func newSecret() string { return SecretPrefix + rand.Text() }

func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
