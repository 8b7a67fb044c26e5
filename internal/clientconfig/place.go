package clientconfig

import (
	"path/filepath"
	"slices"
)

// place is a file that a client looks for.
type place struct {
	path    string
	scope   Scope
	project string
	// variant tells this file's proxy from that of another in the same scope.
	variant string
	// standsIn drops the variant if no earlier file of the scope exists.
	standsIn bool
	// serversKey overrides the client's.
	serversKey string
	// borrowed marks another client's file, which is read only when this client is asked for.
	borrowed bool
	// serversBelong, for a file in which the client ignores servers, says where they go.
	serversBelong string
	// plugin and pluginRoot are set for a plugin's file.
	plugin, pluginRoot string
}

func userFile(path string) place { return place{path: path, scope: ScopeUser} }

// alternative is a file that some versions of a client use in place of the first.
func alternative(path, variant string) place {
	return place{path: path, scope: ScopeUser, variant: variant, standsIn: true}
}

// placesOf lists a client's files, strongest first, whether or not they exist.
func (l *loader) placesOf(c *client) []place {
	var own, all []place
	if l.env.Home != "" {
		own = settleVariants(c.places(l))
	}
	for _, folder := range l.projectFolders(c) {
		for _, p := range projectPlaces(c, folder) {
			// In the home folder, .cursor/mcp.json is the user's file and no project's.
			if !slices.ContainsFunc(own, func(user place) bool { return samePath(user.path, p.path) }) {
				all = append(all, p)
			}
		}
	}
	managed := 0
	for managed < len(own) && own[managed].scope == ScopeManaged {
		managed++
	}
	return slices.Concat(own[:managed], all, own[managed:])
}

func projectPlaces(c *client, folder string) []place {
	places := slices.Clone(c.projectPlaces)
	for i := range places {
		places[i].path, places[i].scope, places[i].project = filepath.Join(folder, places[i].path), ScopeProject, folder
	}
	return settleVariants(places)
}

func settleVariants(places []place) []place {
	taken := map[Scope]bool{}
	for i, p := range places {
		if p.standsIn && !taken[p.scope] {
			places[i].variant = ""
		}
		taken[p.scope] = taken[p.scope] || places[i].variant == "" && exists(p.path)
	}
	return places
}

// projectFolders are WorkDir and those above it, up to the repository's root.
func (l *loader) projectFolders(c *client) []string {
	if l.env.WorkDir == "" {
		return nil
	}
	folders := ancestors(l.env.WorkDir)
	if root := slices.IndexFunc(folders, isRepository); root >= 0 {
		return folders[:root+1]
	} else if c.seeksAbove {
		return folders
	}
	return folders[:1]
}
