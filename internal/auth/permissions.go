package auth

import (
	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/schema"
)

// ReloadSubject is where the owner tells the service that the tokens have changed.
const ReloadSubject = "_MCPX.reload"

// User is a credential as a NATS server takes it.
type User struct {
	Name string
	// Password is in the clear, or a bcrypt hash.
	Password           string
	Publish, Subscribe Subjects
}

// Subjects are allowed, less those denied.
type Subjects struct{ Allow, Deny []string }

// Users lists the built-in credentials and every token.
func (c Credentials) Users() []User {
	users := []User{user(Identity{Name: ServiceName, Role: Service}, c.Service), user(Owner, c.Owner)}
	return append(users, c.TokenUsers()...)
}

// TokenUsers lists the tokens alone. Their passwords are hashes.
func (c Credentials) TokenUsers() []User {
	var users []User
	for _, token := range c.Tokens {
		users = append(users, user(token.Identity, token.Bcrypt))
	}
	return users
}

func user(identity Identity, password string) User {
	u := User{Name: identity.Name, Password: password}
	inbox := bus.Inbox(identity.Name) + ".>"
	switch {
	case identity.Role == Service:
		u.Publish.Allow, u.Subscribe.Allow = []string{">"}, []string{">"}
	case identity.Name == OwnerName:
		u.Publish = reading(bus.Streams...)
		u.Publish.Allow = append(u.Publish.Allow, "mcpx.>", "_INBOX.>", ReloadSubject, "$JS.API.STREAM.LIST", "$JS.API.STREAM.MSG.GET.*",
			"$JS.API.CONSUMER.NAMES.*", "$JS.API.CONSUMER.LIST.*", "$JS.API.STREAM.SNAPSHOT.*", "$JS.SNAPSHOT.ACK.>")
		u.Subscribe.Allow = []string{"mcpx.>", "_INBOX.>"}
	case identity.Role == Proxy:
		u.Publish.Allow, u.Subscribe.Allow = []string{bus.Echo(identity.Name)}, []string{inbox}
		for _, proxy := range identity.Proxies {
			u.Publish.Allow = append(u.Publish.Allow, speaking(proxy)...)
			u.Publish.Allow = append(u.Publish.Allow, "$JS.API.CONSUMER.CREATE."+bus.EventStream+"."+consumerOf(identity.Name)+"."+bus.FixRequest.Under(proxy))
			u.Subscribe.Allow = append(u.Subscribe.Allow, bus.FixRequest.Under(proxy))
		}
		u.Publish.Allow = append(u.Publish.Allow, using(bus.EventStream, consumerOf(identity.Name))...)
	default:
		u.Publish = reading(bus.EventStream, bus.StateStream)
		u.Publish.Allow = append(u.Publish.Allow, bus.Echo(identity.Name))
		// The raw log holds what bare publishers sent, secrets and all.
		u.Subscribe = Subjects{Allow: []string{inbox, "mcpx.>"}, Deny: []string{bus.Raw.Under(), bus.Batch.Under()}}
		if identity.Role == Operator {
			asking := string(bus.FixRequest) + ".*.*." + schema.EscapeName(identity.Name)
			u.Publish.Allow = append(u.Publish.Allow, asking, string(bus.Mute)+".*.*")
		}
	}
	return u
}

// consumerOf names the one consumer that a proxy's token may have, on its own fix requests.
func consumerOf(token string) string { return "proxy-" + token }

// speaking lists what a proxy publishes under its own name.
func speaking(proxy string) []string {
	return []string{
		bus.Raw.Under(proxy), bus.Batch.Subject(proxy), bus.Rejected.Subject(proxy), bus.Heartbeat.Subject(proxy),
		bus.FixClaim.Under(proxy), bus.FixResult.Under(proxy), bus.Healing.Under(proxy),
	}
}

// reading allows consumers of one's own on the streams, and nothing that changes a stream.
func reading(streams ...string) Subjects {
	subjects := Subjects{Allow: []string{"$JS.API.INFO", "$JS.API.STREAM.NAMES", "$JS.FC.>"}}
	for _, stream := range streams {
		subjects.Allow = append(subjects.Allow, "$JS.API.STREAM.INFO."+stream, "$JS.API.CONSUMER.CREATE."+stream)
		subjects.Allow = append(subjects.Allow, creating(stream, "*")...)
		subjects.Allow = append(subjects.Allow, using(stream, "*")...)
		for _, stage := range bus.StageConsumers[stream] {
			subjects.Deny = append(subjects.Deny, creating(stream, stage)...)
			subjects.Deny = append(subjects.Deny, draining(stream, stage)...)
		}
	}
	return subjects
}

func creating(stream, consumer string) []string {
	name := stream + "." + consumer
	return []string{"$JS.API.CONSUMER.CREATE." + name, "$JS.API.CONSUMER.CREATE." + name + ".>", "$JS.API.CONSUMER.DURABLE.CREATE." + name}
}

func using(stream, consumer string) []string {
	return append(draining(stream, consumer), "$JS.API.CONSUMER.INFO."+stream+"."+consumer)
}

// draining lists the ways to take a consumer's messages. Acknowledgements have two forms of subject.
func draining(stream, consumer string) []string {
	name := stream + "." + consumer
	return []string{
		"$JS.API.CONSUMER.MSG.NEXT." + name, "$JS.API.CONSUMER.DELETE." + name,
		"$JS.ACK." + name + ".>", "$JS.ACK.*.*." + name + ".>",
	}
}
