package codex

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pillion-dev/pillion/sandbox"
)

// gitDirs returns the git folders that a turn in cwd may write.
func (p policy) gitDirs(cwd string) []string {
	if !p.git {
		return nil
	}
	return outside(slices.Concat(p.hidden, p.protected), sandbox.GitDirs(cwd))
}

// gitControls returns the paths in a repository's git folders that tell git what to run. The
// user's next git command is outside any sandbox.
func gitControls(dirs []string) (paths []string) {
	for _, dir := range dirs {
		for _, name := range []string{"hooks", "config", "config.worktree", "commondir", "modules", "worktrees"} {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	if len(dirs) > 1 { // a linked worktree
		paths = append(paths, filepath.Join(dirs[0], "gitdir"))
	}
	return paths
}

// pinGit gives each git folder a commondir file that names the folder itself, which changes
// nothing for git. A turn could otherwise make one, and so swap the hooks and the configuration;
// and git fails on the empty file with which Codex would prevent that.
func (p policy) pinGit(cwd string) error {
	for _, dir := range p.gitDirs(cwd) {
		for _, name := range []string{"hooks", "modules", "worktrees"} {
			_ = os.Mkdir(filepath.Join(dir, name), 0o755) // or the user's git would meet Codex's empty file there
		}
		file, err := os.OpenFile(filepath.Join(dir, "commondir"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			_, err = file.WriteString(".\n")
			err = errors.Join(err, file.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("git_write: %w", err)
		}
	}
	return nil
}
