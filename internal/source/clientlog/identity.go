package clientlog

import (
	"cmp"
	"slices"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
)

// identity is a server under the name and proxy that the doctor gives it.
type identity struct {
	proxy, name, project, transport string
	secrets                         []string
}

func identityOf(entry clientconfig.Entry) identity {
	return identity{entry.Proxy, entry.Name, entry.Project, entry.Transport, entry.Secrets}
}

// configs answers, from one client's config files, which server a log means.
type configs struct {
	env      clientconfig.Env
	client   string
	byFolder map[string][]identity
}

func newConfigs(env clientconfig.Env, client string) *configs {
	return &configs{env: env, client: client, byFolder: map[string][]identity{}}
}

// entriesIn are the servers that the client has in a folder, those in force first.
func (c *configs) entriesIn(folder string) []identity {
	if known, ok := c.byFolder[folder]; ok {
		return known
	}
	env := c.env
	env.WorkDir = folder
	files, _ := clientconfig.Discover(env, c.client) // it fails only on an unknown client
	var inForce, pending, off []identity
	for _, file := range files {
		for _, entry := range file.Entries {
			switch {
			case entry.Disabled != "":
				off = append(off, identityOf(entry))
			case entry.NeedsApproval:
				pending = append(pending, identityOf(entry))
			default:
				inForce = append(inForce, identityOf(entry))
			}
		}
	}
	c.byFolder[folder] = slices.Concat(inForce, pending, off)
	return c.byFolder[folder]
}

// everywhere are the client's servers here, and in each project that the doctor has seen.
func (c *configs) everywhere() []identity {
	folders := []string{c.env.WorkDir}
	if c.env.Data != "" {
		// Without the notes, a project's servers are reported as unplaced.
		noted, _ := clientconfig.Noted(c.env.Data)
		for _, at := range noted {
			if at.Client == c.client && at.Project != "" && !slices.Contains(folders, at.Project) {
				folders = append(folders, at.Project)
			}
		}
	}
	var all []identity
	for _, folder := range folders {
		for _, id := range c.entriesIn(folder) {
			if !slices.ContainsFunc(all, func(seen identity) bool { return seen.proxy == id.proxy && seen.name == id.name }) {
				all = append(all, id)
			}
		}
	}
	return all
}

// users is the server of that name outside any project.
func (c *configs) users(name string) identity {
	if found := pick(c.entriesIn(c.env.WorkDir), func(id identity) bool { return id.name == name && id.project == "" }); len(found) > 0 {
		return found[0]
	}
	return identity{proxy: clientconfig.ProxyName(c.env, c.client, ""), name: name}
}

// unplaced is a project's server whose project the log does not tell for sure.
// It gets a proxy of its own, since a guess could pin a failure on the wrong project.
func (c *configs) unplaced(name, folder string) identity {
	id := identity{proxy: clientconfig.ProxyName(c.env, c.client, "") + "/(" + cmp.Or(folder, "project") + ")", name: name}
	for _, namesake := range pick(c.everywhere(), func(known identity) bool { return known.name == name }) {
		id.secrets = append(id.secrets, namesake.secrets...)
	}
	return id
}

func pick(all []identity, matches func(identity) bool) []identity {
	return slices.DeleteFunc(slices.Clone(all), func(id identity) bool { return !matches(id) })
}
