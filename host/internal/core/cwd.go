package core

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/sandbox"
)

// cwd returns the real path of the folder for a turn: the one picked, else the conversation's, else
// the first workspace. It is resolved anew each time, since a link may have taken its place.
func (c *Core) cwd(who api.Caller, e catalog.Executor, picked, last string) (string, error) {
	workspaces := c.Config().Workspaces
	path := cmp.Or(picked, last)
	switch {
	case e.Capabilities.Remote && picked != "":
		return "", api.Errorf(api.Invalid, "%s works on another machine and takes no cwd; leave it out", e.ID)
	case e.Capabilities.Remote:
		return "", nil
	case !c.mayWorkIn(who, last):
		return "", api.Errorf(api.Invalid, "this context works outside your workspaces; start a new one in: %s", strings.Join(workspaces, ", "))
	case path == "" && len(workspaces) > 0:
		path = workspaces[0]
	case path == "" && e.DefaultSandbox == "":
		return "", nil
	case path == "":
		return "", api.Errorf(api.Invalid, "the host has no workspace; start it in a project's folder, set workspaces in its configuration, or as its owner name a cwd")
	}
	resolved, err := c.reach(who, path)
	if err != nil {
		return "", api.Errorf(api.Invalid, "cwd: %v", err)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return "", api.Errorf(api.Invalid, "cwd: %s is not a folder", path)
	}
	return resolved, nil
}

// reach returns the real form of a path that the caller may hand to an agent.
func (c *Core) reach(who api.Caller, path string) (resolved string, err error) {
	if who.Owner && filepath.IsAbs(path) {
		if resolved, err = filepath.EvalSymlinks(path); os.IsNotExist(err) {
			return "", api.Errorf(api.Invalid, "%s does not exist", path)
		}
	} else {
		resolved, err = sandbox.Roots(c.Config().Workspaces).Resolve(path)
	}
	if err == nil && sandbox.AnyContains(*c.hidden.Load(), resolved) {
		return "", api.Errorf(api.Invalid, "%s belongs to the host's own state or configuration, which no agent may see", path)
	}
	return resolved, err
}

// mayWorkIn judges a path that was resolved earlier, or none.
func (c *Core) mayWorkIn(who api.Caller, cwd string) bool {
	return who.Owner || cwd == "" || sandbox.AnyContains(c.Config().Workspaces, cwd)
}
