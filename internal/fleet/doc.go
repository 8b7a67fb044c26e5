// Package fleet holds the tests of mcpx on several machines, run on the built
// commands: the cluster of docker-compose.yml, roles, TLS, backups and status.
package fleet
