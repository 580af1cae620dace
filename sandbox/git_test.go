package sandbox

import (
	"os/exec"
	"slices"
	"testing"
)

func TestGitDirs(t *testing.T) {
	t.Parallel()
	dir := folder(t)
	setup := exec.Command("sh", "-ec", `
		git() { command git -c user.name=test -c user.email=test@example.com -c protocol.file.allow=always "$@"; }
		for repo in app lib; do git init $repo; git -C $repo commit --allow-empty -m first; done
		git -C app worktree add ../feature
		git -C app submodule add ../lib lib
		mkdir -p app/src app/busy/.git feature/src

		# What a turn could leave in its own folder.
		forge() { mkdir -p $1; echo "gitdir: $PWD/$2" > $1/.git; }
		forge any-folder app/src
		forge other-repo app/.git
		forge other-worktree app/.git/worktrees/feature
		forge other-submodule app/.git/modules/lib
		forge app/.git/worktrees/inside app/.git/worktrees/inside
		echo .git > app/.git/worktrees/inside/gitdir
		forge home/worktrees/a home/worktrees/b
		mkdir home/worktrees/b; echo ../a/.git > home/worktrees/b/gitdir
		mkdir link pipe; ln -s ../app/.git link/.git; mkfifo pipe/.git
		mkdir -p common/.git; echo ../../app/.git > common/.git/commondir
		echo "$PWD/lib/.git" > app/.git/worktrees/feature/commondir`)
	setup.Dir = dir
	setup.Env = []string{"PATH=/usr/bin:/bin:/usr/local/bin", "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for cwd, want := range map[string][]string{
		"app":         {dir + "/app/.git"},
		"app/src":     {dir + "/app/.git"},
		"app/busy":    {dir + "/app/.git"},
		"app/lib":     {dir + "/app/.git/modules/lib"},
		"feature/src": {dir + "/app/.git/worktrees/feature", dir + "/app/.git"},
		"common":      {dir + "/common/.git"},

		"any-folder": nil, "other-repo": nil, "other-worktree": nil, "other-submodule": nil,
		"app/.git/worktrees/inside": nil, "home/worktrees/a": nil, "link": nil, "pipe": nil, "missing": nil,
	} {
		if got := GitDirs(dir + "/" + cwd); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", cwd, got, want)
		}
	}
}
