package codex

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A guide is a project's AGENTS.md. While a path is hidden, Codex looks for one from inside the
// sandbox, and each such look takes as long as the rest of a turn.

// seekGuide sets how a thread in cwd looks for its guide.
func (s *server) seekGuide(c *threadConfig, cwd string, user *userConfig) {
	c.RootMarkers = rootMarkers(cwd, user.RootMarkers)
	if s.reloadsFreely() && !s.mayHaveGuide(cwd, user) {
		c.GuideBytes = new(0) // If one appears, this changes, and so the thread is reloaded.
	}
}

func (c threadConfig) seeksGuide() bool { return c.GuideBytes == nil }

// mayHaveGuide reports whether Codex could find a guide from cwd. It errs towards yes.
func (s *server) mayHaveGuide(cwd string, user *userConfig) bool {
	// A project's configuration may add names. The user's own, whose names are known, can lie in the same place.
	names := slices.Concat([]string{"AGENTS.md", "AGENTS.override.md", ".codex/config.toml"}, user.GuideNames)
	own := resolved(s.configPath())
	for _, dir := range upwards(cwd) {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && !slices.Equal(resolved(path), own) {
				return true
			}
		}
	}
	return false
}

// rootMarkers replaces the marker .git, or returns nil if the user has others. A writable sandbox
// shows an empty .git in its cwd, where Codex would stop, short of the repository's guide.
func rootMarkers(cwd string, markers []string) []string {
	i := slices.Index(markers, ".git")
	if i < 0 {
		return nil
	}
	markers = slices.Clone(markers)
	markers[i] = ".git/HEAD"
	for _, dir := range upwards(cwd) {
		dotGit := filepath.Join(dir, ".git")
		if exists(filepath.Join(dotGit, "HEAD")) {
			break
		}
		// A worktree or submodule has a file instead. From no folder below /a/b does ../../a/b/.git lead to it.
		if info, err := os.Stat(dotGit); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			volume := filepath.VolumeName(dir)
			up, _ := filepath.Rel(dir, volume+string(filepath.Separator))
			return append(markers, filepath.Join(up, dotGit[len(volume):]))
		}
	}
	return markers
}

// upwards returns dir and the folders above it.
func upwards(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append([]string{dir}, upwards(parent)...)
	}
	return []string{dir}
}
