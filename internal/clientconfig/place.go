package clientconfig

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/datadir"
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

func ancestors(folder string) []string {
	folders := []string{folder}
	for parent := filepath.Dir(folder); parent != folder; folder, parent = parent, filepath.Dir(parent) {
		folders = append(folders, parent)
	}
	return folders
}

func isRepository(folder string) bool { return exists(filepath.Join(folder, ".git")) }

// repositoryOf is the root of the repository that folder lies in, or else folder.
func repositoryOf(folder string) string {
	folders := ancestors(folder)
	return folders[max(0, slices.IndexFunc(folders, isRepository))]
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func subfolders(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// canonical resolves links, so that one folder has one name.
func canonical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

// samePath does not follow a link in the last element: a project's file that
// links to the user's is still the project's.
func samePath(a, b string) bool {
	return filepath.Base(a) == filepath.Base(b) && (a == b || sameFolder(filepath.Dir(a), filepath.Dir(b)))
}

func sameFolder(a, b string) bool {
	if filepath.Clean(a) == filepath.Clean(b) {
		return true
	}
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func within(path, folder string) bool {
	return slices.ContainsFunc(ancestors(canonical(path)), func(above string) bool { return sameFolder(above, folder) })
}

const maxFileBytes = 128 << 20

// readFile refuses what a repository could use to stall its reader: a pipe, a device, a huge file.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder, not a file", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, info.Size()+1<<20))
}

// ProxyName is the proxy of a client's servers: the user's, or with a project's folder that project's.
func ProxyName(env Env, client, project string) string {
	name := env.Machine + "/" + client
	if project != "" {
		name += "/" + projectName(env.Data, canonical(project))
	}
	return name
}

func (p place) proxy(env Env, c *client) string {
	name := ProxyName(env, c.id, p.project)
	if p.variant != "" {
		name += "@" + p.variant
	}
	return name
}

// projectName is the folder's own name for the first project that has it, and
// that name with a hash of the path for any other.
func projectName(dir datadir.Dir, folder string) string {
	trimmed := strings.TrimRight(folder, `/\`)
	plain := strings.ToValidUTF8(trimmed[strings.LastIndexAny(trimmed, `/\`)+1:], "?")
	if dir == "" && plain != "" {
		return plain
	}
	sum := sha256.Sum256([]byte(folder))
	id := fmt.Sprintf("%x", sum[:16])
	record := datadir.Record[map[string]string]{Path: dir.Private("projects.json"), Version: 1}
	if plain != "" && !strings.Contains(plain, "@") {
		owners, err := record.Load()
		if err == nil && owners[plain] == "" {
			owners, err = record.Update(func(owners *map[string]string) error {
				claimed := map[string]string{plain: id}
				maps.Copy(claimed, *owners)
				*owners = claimed
				return nil
			})
		}
		if err == nil && owners[plain] == id {
			return plain
		}
	}
	return plain + "~" + id[:6]
}
