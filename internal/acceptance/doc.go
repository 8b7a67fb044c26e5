// Package acceptance tests mcpx as a whole, as its users meet it: built
// commands, an empty home folder and bare NATS clients. It holds only tests.
package acceptance
