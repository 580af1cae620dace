package sandbox

import (
	"os"
	"path/filepath"
	"strings"
)

// GitDirs returns the git folder of the nearest repository at or above cwd,
// then its common folder if that is a linked worktree. It runs nothing.
//
// A turn may have written anything in cwd, so a pointer out of the working tree
// counts only if its target points back. Otherwise the result is empty.
func GitDirs(cwd string) []string {
	top, err := realPath(cwd)
	if err != nil {
		return nil
	}
	for {
		dotGit := filepath.Join(top, ".git")
		if info, err := os.Lstat(dotGit); err == nil && !info.IsDir() {
			return linkedGitDirs(top, dotGit)
		}
		// An empty one is the mount point with which a running sandbox guards that name.
		if entries, _ := os.ReadDir(dotGit); len(entries) > 0 {
			return []string{dotGit}
		}
		if top == filepath.Dir(top) {
			return nil
		}
		top = filepath.Dir(top)
	}
}

// linkedGitDirs follows the .git file of a worktree or a submodule.
func linkedGitDirs(top, dotGit string) []string {
	target, ok := strings.CutPrefix(readSmall(dotGit), "gitdir:")
	dir := follow(top, target)
	if !ok || dir == "" || Contains(top, dir) {
		return nil
	}
	if follow(dir, readSmall(filepath.Join(dir, "gitdir"))) == dotGit {
		// The layout names the common folder; the commondir file is not trusted.
		worktrees := filepath.Dir(dir)
		if common := filepath.Dir(worktrees); filepath.Base(worktrees) == "worktrees" && isGitDir(common) {
			return []string{dir, common}
		}
		return nil
	}
	for line := range strings.Lines(readSmall(filepath.Join(dir, "config"))) {
		key, value, _ := strings.Cut(line, "=")
		if strings.TrimSpace(key) == "worktree" && follow(dir, value) == top && isGitDir(dir) {
			return []string{dir}
		}
	}
	return nil
}

func isGitDir(dir string) bool {
	objects, err := os.Stat(filepath.Join(dir, "objects"))
	return err == nil && objects.IsDir() && readSmall(filepath.Join(dir, "HEAD")) != ""
}

// follow resolves a path that a file in dir holds, or returns "".
func follow(dir, path string) string {
	if path = strings.TrimSpace(path); path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}

// readSmall returns a small regular file's text, and "" for anything else, such
// as a link or a pipe that would block.
func readSmall(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}
