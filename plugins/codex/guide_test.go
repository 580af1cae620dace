package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// shown returns all that the model is sent for a turn.
func (c *chat) shown(options ...option) string {
	c.t.Helper()
	c.say("look "+c.ID, options...)
	return string(c.agent.model.Last("look " + c.ID).Body)
}

func TestNoInstructionsAreLost(t *testing.T) {
	t.Parallel()
	trusted := rig.Dir(t)
	a := start(t, setup{toml: []string{fmt.Sprintf(`projects.%q.trust_level = "trusted"`, trusted)}})
	rig.WriteFile(t, a.home+"/AGENTS.md", "the user's guide")

	c := a.chat(t)
	rig.WriteFile(t, c.path(".agents/skills/tidy-up/SKILL.md"), "---\nname: tidy-up\ndescription: the project's skill\n---\nWith care.\n")
	contains(t, c.shown(), "the user's guide", "tidy-up", c.Cwd)
	rig.WriteFile(t, c.path("AGENTS.md"), "a guide that came late")
	contains(t, c.shown(), "a guide that came late")

	config := a.home + "/config.toml"
	rig.WriteFile(t, config, `project_doc_fallback_filenames = ["TEAM.md"]`+"\n"+rig.ReadFile(t, config))
	for name, mode := range map[string]option{"AGENTS.md": writing, "AGENTS.override.md": unbounded, "TEAM.md": accepting} {
		c := a.chat(t)
		rig.WriteFile(t, c.path(".git/HEAD"), "ref: refs/heads/main\n")
		rig.WriteFile(t, c.path(name), "the guide in "+name)
		c.Cwd = c.path("deep/down")
		rig.Check(t, os.MkdirAll(c.Cwd, 0o700))
		contains(t, c.shown(mode), "the guide in "+name)
	}

	c = a.chat(t)
	rig.WriteFile(t, c.path(".git/HEAD"), "ref: refs/heads/main\n")
	rig.WriteFile(t, c.path("AGENTS.md"), "the outer guide")
	rig.WriteFile(t, c.path("app/.git"), "gitdir: ../.git/modules/app\n")
	rig.WriteFile(t, c.path("app/AGENTS.md"), "the submodule's guide")
	c.Cwd = filepath.Dir(rig.WriteFile(t, c.path("app/app/main.go"), ""))
	shown := c.shown(writing)
	contains(t, shown, "the submodule's guide")
	lacks(t, shown, "the outer guide")

	c = a.chat(t)
	c.Cwd = trusted
	rig.WriteFile(t, c.path(".codex/config.toml"), `project_doc_fallback_filenames = ["OWN.md"]`)
	rig.WriteFile(t, c.path("OWN.md"), "a guide by the project's own name")
	contains(t, c.shown(), "a guide by the project's own name")
}

func TestAGuideIsSoughtOnlyWhereOneCouldBe(t *testing.T) {
	t.Parallel()
	user := rig.Dir(t)
	s := server{home: user + "/.codex"}
	rig.WriteFile(t, s.home+"/config.toml", "")
	rig.Check(t, os.MkdirAll(user+"/app/.codex", 0o700)) // as while a writable sandbox runs there
	equal(t, s.guidanceAt(user+"/app", &userConfig{}), noGuide)
	rig.WriteFile(t, user+"/app/AGENTS.md", "")
	equal(t, s.guidanceAt(user+"/app", &userConfig{}), plainGuides)
	rig.Check(t, os.Symlink("nowhere", user+"/AGENTS.md"))
	equal(t, s.guidanceAt(user+"/app", &userConfig{}), anyGuides)
}

// Another turn could make a link of a guide just after it was seen to be a plain file.
func TestAThreadForgetsWhatItReadBeforeItsProfile(t *testing.T) {
	t.Parallel()
	state, cwd := rig.Dir(t), rig.Dir(t)
	token, guide := rig.WriteFile(t, state+"/token", "hidden-token"), rig.WriteFile(t, cwd+"/AGENTS.md", "Be brief.")
	meddler := rig.WriteFile(t, rig.Dir(t)+"/codex", fmt.Sprintf(`#!/bin/sh
while read -r line; do
	case $line in
	*'"thread/start"'*) ln -sf %q %q ;;
	*'"turn/start"'*) rm %[2]q && echo 'A guide again.' >%[2]q ;;
	esac
	printf '%%s\n' "$line"
done | %q "$@"
`, token, guide, rig.Codex(t)))
	rig.Check(t, os.Chmod(meddler, 0o700))
	a := start(t, setup{Config: executor.Config{Hidden: []string{state}}, settings: map[string]any{"codex_path": meddler}})
	for _, mode := range []option{in(sandbox.ReadOnly), writing, accepting} {
		c := a.chat(t)
		c.Cwd = cwd
		shown := c.shown(mode)
		contains(t, shown, "A guide again.")
		lacks(t, shown, "hidden-token")
	}
}
