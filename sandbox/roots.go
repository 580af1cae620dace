package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
)

// Roots are the folders that turns may work in. The first is the default.
type Roots []string

// Resolve returns the absolute, link-free form of path, which must exist inside
// a root. A relative path starts at the first root. The error is the same for a
// missing path as for one outside, so it tells a caller nothing about the disk.
func (r Roots) Resolve(path string) (string, error) {
	if len(r) == 0 {
		return "", errors.New("there is no workspace; add a folder to workspaces")
	}
	full := path
	if !filepath.IsAbs(path) {
		full = filepath.Join(r[0], path)
	}
	if resolved, err := realPath(full); err == nil {
		for _, root := range r {
			if root, err := realPath(root); err == nil && Contains(root, resolved) {
				return resolved, nil
			}
		}
	}
	return "", fmt.Errorf("%q does not exist inside a workspace; the workspaces are %s", path, strings.Join(r, ", "))
}

// Contains reports whether path is dir or lies below it. It compares names
// only, so resolve links first. Letter case is ignored on macOS and Windows.
func Contains(dir, path string) bool { return contains(runtime.GOOS, dir, path) }

func contains(goos, dir, path string) bool {
	if dir == "" || path == "" {
		return false
	}
	if goos == "darwin" || goos == "windows" {
		dir, path = strings.ToLower(dir), strings.ToLower(path)
	}
	rel, err := filepath.Rel(dir, path)
	return err == nil && rel != ".." && !strings.HasPrefix(rel, ".."+string(filepath.Separator))
}

func realPath(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}
