package sandbox

import (
	"path/filepath"
	"slices"
)

// FollowLinks resolves the links in as much of path as exists.
func FollowLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(FollowLinks(parent), filepath.Base(path))
	}
	return path
}

// AnyContains reports whether one of dirs [Contains] path.
func AnyContains(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Contains(dir, path) })
}
