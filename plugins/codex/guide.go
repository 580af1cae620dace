package codex

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pillion-dev/pillion/sandbox"
)

// A guide is a project's AGENTS.md. While a path is hidden, Codex looks for one from inside the
// sandbox, and each such look takes as long as the rest of a turn.

// guidance is what Codex could find from a cwd.
type guidance int

const (
	noGuide     guidance = iota
	plainGuides          // regular files only
	anyGuides            // perhaps a link, which could lead to a hidden file
)

// guidanceAt errs towards more.
func (s *server) guidanceAt(cwd string, user *userConfig) (found guidance) {
	for _, dir := range upwards(cwd) {
		// A project's configuration may add names. The user's own can lie in the same place.
		config := filepath.Join(dir, ".codex", "config.toml")
		if exists(config) && sandbox.FollowLinks(config) != sandbox.FollowLinks(s.configPath()) {
			return anyGuides
		}
		for _, name := range append([]string{"AGENTS.md", "AGENTS.override.md"}, user.GuideNames...) {
			switch info, err := os.Lstat(filepath.Join(dir, name)); {
			case errors.Is(err, fs.ErrNotExist):
			case err == nil && info.Mode().IsRegular() && filepath.Base(name) == name:
				found = plainGuides
			default:
				return anyGuides
			}
		}
	}
	return found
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
