// Package auth keeps the credentials of a data folder, and says what each role
// may do on NATS and HTTP.
package auth

import (
	"fmt"
	"slices"
)

// Role is what a token is for.
type Role string

// The roles that a token can have.
const (
	// Proxy publishes under its own names, and serves the fix requests for them.
	Proxy Role = "proxy"
	// Reader reads all but the raw log.
	Reader Role = "reader"
	// Operator reads, asks for fixes and mutes.
	Operator Role = "operator"
	// Service is for a stage: it may do anything.
	Service Role = "service"
)

// Roles lists them all.
var Roles = []Role{Proxy, Reader, Operator, Service}

// OwnerName is the name of the credential in endpoint.json.
const OwnerName = "owner"

// ParseRole checks a role's name.
func ParseRole(name string) (Role, error) {
	if role := Role(name); slices.Contains(Roles, role) {
		return role, nil
	}
	return "", fmt.Errorf("there is no role %q; use proxy, reader, operator or service", name)
}

// Identity is who a token stands for.
type Identity struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Proxies are the names that a Proxy may speak for.
	Proxies []string `json:"proxies,omitempty"`
}

// Owner is whoever can read the data folder: an operator who may also publish as any proxy.
var Owner = Identity{Name: OwnerName, Role: Operator}

// MayRead reports whether it may see servers, events and metrics.
func (i Identity) MayRead() bool { return i.Role == Reader || i.MayFix() }

// MayFix reports whether it may ask for fixes.
func (i Identity) MayFix() bool { return i.Role == Operator || i.Role == Service }

// MayPublish reports whether it may publish events at all.
func (i Identity) MayPublish() bool { return i.Role == Proxy || i.speaksForAll() }

// MayPublishAs reports whether it may publish events of this proxy.
func (i Identity) MayPublishAs(proxy string) bool {
	return i.speaksForAll() || i.Role == Proxy && slices.Contains(i.Proxies, proxy)
}

func (i Identity) speaksForAll() bool { return i.Role == Service || i.Name == OwnerName }
