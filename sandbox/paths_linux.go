package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// paths returns the real paths to make writable and to hide, or says why the
// confinement could not hold.
func (c *Confinement) paths() (writable, hidden []string, err error) {
	cwd, err := realPath(c.Cwd)
	if err != nil || c.Cwd == "" {
		return nil, nil, fmt.Errorf("sandbox %s needs an existing working folder, not %q", c.Mode, c.Cwd)
	}
	for _, path := range c.Writable {
		if path == "" {
			continue
		}
		dir := locate(path).real
		if c.Mode == ReadOnly && Contains(dir, cwd) {
			return nil, nil, fmt.Errorf("%s cannot be read-only, because the agent needs to write to %s; work in a folder outside it", cwd, dir)
		}
		writable = append(writable, dir)
	}
	if c.Mode == WorkspaceWrite {
		writable = append(writable, cwd)
	}
	for _, path := range c.Writable {
		// An earlier turn may have made such a link, in this folder even if it is read-only now.
		for _, link := range locate(path).links {
			if dir, ok := holder(append(writable, cwd), link); ok {
				return nil, nil, fmt.Errorf("the agent's folder %s goes through a link in %s, which a turn could point anywhere; remove the link %s", path, dir, link)
			}
		}
	}
	for i, path := range slices.Concat(c.Hidden, c.Protected) {
		if path == "" {
			continue
		}
		at, hide := locate(path), i < len(c.Hidden)
		for _, step := range append(at.links, at.real) {
			if dir, ok := holder(writable, step); ok {
				return nil, nil, fmt.Errorf("sandbox %s cannot protect %s inside the writable folder %s; move it out of that folder", c.Mode, path, dir)
			}
		}
		if Contains(at.real, cwd) && (hide || c.Mode == WorkspaceWrite) {
			return nil, nil, fmt.Errorf("sandbox %s keeps the agent out of %s; work in a folder outside it", c.Mode, path)
		}
		if hide {
			hidden = append(hidden, at.real)
		}
	}
	return writable, hidden, nil
}

// holder returns the first of dirs that contains path.
func holder(dirs []string, path string) (dir string, ok bool) {
	for _, dir := range dirs {
		if Contains(dir, path) {
			return dir, true
		}
	}
	return "", false
}

// location is where a path leads, and the links on the way: whoever can replace
// one of those decides where it leads next time.
type location struct {
	real  string
	links []string
}

// locate resolves a path whose end need not exist yet.
func locate(path string) location {
	const maxLinks = 40 // as in the kernel
	abs, _ := filepath.Abs(path)
	at := location{real: "/"}
	for rest := strings.Split(abs, "/"); len(rest) > 0; {
		next := filepath.Join(at.real, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || len(at.links) == maxLinks {
			at.real = next
			continue
		}
		at.links = append(at.links, next)
		if filepath.IsAbs(target) {
			at.real = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at
}

// allExcept returns paths that cover all of root but the hidden ones: their
// siblings at each level. A link is left out, as its target is judged on its own.
func allExcept(root string, hidden []string) []string {
	if slices.Contains(hidden, root) {
		return nil
	}
	if !slices.ContainsFunc(hidden, func(path string) bool { return Contains(root, path) }) {
		return []string{root}
	}
	var paths []string
	entries, _ := os.ReadDir(root) // what cannot be listed is not allowed
	for _, entry := range entries {
		if entry.IsDir() || entry.Type().IsRegular() {
			paths = append(paths, allExcept(filepath.Join(root, entry.Name()), hidden)...)
		}
	}
	return paths
}
