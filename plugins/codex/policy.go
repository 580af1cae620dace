package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/sandbox"
)

// Codex has two ways to name a sandbox. A profile can hide and protect paths, but the Codex CLI
// cannot resume a thread that was left on one of ours. A sandboxPolicy keeps the hidden paths of
// the profile before it, and nothing else. So threads load on a profile, and a turn names one only
// where a sandboxPolicy would be too wide or slow. The thread leaves it after that turn.
const (
	readOnlyProfile  = "pillion-read-only"
	workspaceProfile = "pillion-workspace"
	threadProfile    = "pillion-thread" // workspaceProfile, with what depends on the cwd

	// The first two have a twin with this suffix, for approved commands, which can write in Codex's home.
	asking = "-asking"
)

// The access that a profile gives to a path.
const (
	noAccess    = "none" // Unlike "deny", it does not keep an older Codex from starting.
	readAccess  = "read"
	writeAccess = "write"
)

// A policy turns the host's sandbox into Codex's. Its paths are free of links.
type policy struct {
	hidden    []string
	folders   []string // the folders among them; some may be missing
	secrets   []string // Codex's files among the hidden paths, which come and go
	protected []string
	own       []string // Codex's folders: protected, though a workspace may lie below them
	writable  []string
	network   bool
	git       bool
}

func newPolicy(c executor.Config, home, binary string) (policy, error) {
	p := policy{
		// Some path must be hidden: only then does Codex sandbox the commands that its rules allow.
		hidden:    resolved(append(slices.Clip(c.Hidden), filepath.Join(home, "sessions"))...),
		secrets:   resolved(filepath.Join(home, "auth.json"), filepath.Join(home, dotEnvFile)),
		protected: resolved(c.Protected...),
		own:       resolved(home, filepath.Dir(resolved(binary)[0])),
		network:   c.Network,
		git:       c.GitWrite,
	}
	for _, path := range p.hidden {
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			p.folders = append(p.folders, path)
		}
	}
	p.secrets = outside(p.hidden, p.secrets)
	p.hidden = append(p.hidden, p.secrets...)
	// A longer path would reopen part of a shorter one.
	p.protected = outside(p.hidden, p.protected)
	p.own = outside(p.hidden, p.own)
	p.writable = outside(slices.Concat(p.hidden, p.protected), resolved(c.WritableRoots...))

	for _, path := range slices.Concat(p.hidden, p.protected, p.own, p.writable) {
		if strings.ContainsAny(path, "*?[]") {
			return p, executor.Errorf(executor.Unavailable, "Codex's sandbox cannot guard %s, which it would read as a pattern", path).
				WithRemedy("move it to a path without *, ?, [ or ]")
		}
	}
	return p, nil
}

// flags define the profiles for the whole process, where exec can name them too.
func (p policy) flags() []string {
	profiles := map[string]profile{}
	for _, suffix := range []string{"", asking} {
		readOnly := profile{Extends: ":read-only", Filesystem: map[string]any{}}
		p.hide(readOnly, suffix == asking)

		workspace := profile{Extends: ":workspace", Filesystem: map[string]any{}, Network: map[string]bool{"enabled": p.network}}
		workspace.give(writeAccess, slices.Concat(p.writable, p.anchors(p.roots()...))...)
		workspace.give(readAccess, slices.Concat(p.protected, p.own)...)
		p.hide(workspace, suffix == asking)

		profiles[readOnlyProfile+suffix], profiles[workspaceProfile+suffix] = readOnly, workspace
	}
	var text strings.Builder
	_ = toml.NewEncoder(&text).SetTablesInline(true).Encode(map[string]any{"permissions": profiles}) // It always encodes.
	return []string{"-c", strings.TrimSpace(text.String()), "-c", `default_permissions="` + readOnlyProfile + `"`}
}

// hide may name each secret by a pattern that matches only it. Codex then looks for the file before
// every command, which takes time, but puts no cover in the place of one that is missing.
func (p policy) hide(in profile, byPattern bool) {
	for _, path := range p.hidden {
		if byPattern && slices.Contains(p.secrets, path) {
			_, size := utf8.DecodeLastRuneInString(path)
			path = path[:len(path)-size] + "[" + path[len(path)-size:] + "]"
			in.Filesystem["glob_scan_max_depth"] = 1
		}
		in.give(noAccess, path)
	}
}

func (p profile) give(access string, paths ...string) {
	for _, path := range paths {
		p.Filesystem[path] = access
	}
}

// admit refuses a cwd in which the mode could not be kept.
func (p policy) admit(mode sandbox.Mode, cwd string) error {
	switch {
	case mode == sandbox.FullAccess:
		return nil
	case sandbox.AnyContains(p.hidden, cwd):
		return executor.Errorf(executor.InvalidInput, "%s is hidden from sandboxed turns", cwd).WithRemedy("pick another cwd")
	case mode == sandbox.WorkspaceWrite && (sandbox.AnyContains(p.protected, cwd) || slices.Contains(p.own, cwd)):
		return executor.Errorf(executor.InvalidInput, "%s holds configuration or programs that a sandboxed turn may not write", cwd).
			WithRemedy("pick another cwd, or the read-only sandbox")
	}
	return nil
}

// prepare sees to it that no guarded path is missing where a turn's command could make it. Codex
// would cover such a path with an empty file on the real disk, which breaks other sandboxes as it
// comes and goes, and stays if Codex is killed.
func (p policy) prepare(t *executor.Turn) error {
	if t.Sandbox == sandbox.FullAccess {
		return nil
	}
	var roots []string
	if t.Sandbox == sandbox.WorkspaceWrite {
		roots = append(p.roots(), t.Conversation.Cwd)
	}
	for _, path := range p.protected {
		if sandbox.AnyContains(roots, path) && !exists(path) {
			return executor.Errorf(executor.NotStarted, "%s does not exist, and Codex cannot keep this turn from making it", path).
				WithRemedy("put that program in place or take it out of the configuration, or use the read-only sandbox")
		}
	}
	for _, dir := range p.folders {
		if t.Approvals || sandbox.AnyContains(roots, dir) { // An approved command may write anywhere else.
			_ = os.MkdirAll(dir, 0o700) // If we cannot, neither can the turn.
		}
	}
	if roots == nil {
		return nil
	}
	if err := p.pinGit(t.Conversation.Cwd); err != nil {
		return executor.Errorf(executor.NotStarted, "%v", err)
	}
	return nil
}

// plain returns the sandboxPolicy for a mode. An unknown mode gets the narrowest.
func (p policy) plain(mode sandbox.Mode) *sandboxPolicy {
	switch mode {
	case sandbox.FullAccess:
		return &sandboxPolicy{Type: "dangerFullAccess"}
	case sandbox.WorkspaceWrite:
		return &sandboxPolicy{Type: "workspaceWrite", NetworkAccess: p.network, WritableRoots: p.writable}
	}
	return &sandboxPolicy{Type: "readOnly"}
}

// at returns the profile for writing in cwd, or nil if a sandboxPolicy is as good.
func (p policy) at(cwd string) *profile {
	at := profile{Extends: workspaceProfile, Filesystem: map[string]any{}}
	roots := append(p.roots(), cwd)
	at.give(writeAccess, p.anchors(roots...)...)
	if dirs := p.gitDirs(cwd); len(dirs) > 0 {
		at.give(writeAccess, dirs...)
		at.give(readAccess, gitControls(dirs)...)
	}
	for _, path := range slices.Concat(p.protected, p.own) {
		if sandbox.AnyContains(roots, path) {
			at.give(readAccess, path)
		}
	}
	if len(at.Filesystem) == 0 {
		return nil
	}
	return &at
}

// anchors returns the folders between a writable root and a guarded path. As roots of their own
// they cannot be renamed, which would carry the path away from its guard.
func (p policy) anchors(roots ...string) (dirs []string) {
	guarded := slices.Concat(p.hidden, p.protected, p.own)
	for _, path := range guarded {
		var above []string
		for dir := filepath.Dir(path); dir != filepath.Dir(dir) && sandbox.AnyContains(roots, filepath.Dir(dir)); dir = filepath.Dir(dir) {
			switch name := filepath.Base(dir); {
			case name == ".git", name == ".codex", name == ".agents", name == ".aws":
				above = nil // Codex keeps these read-only in every root, and so they must stay.
			case exists(dir):
				above = append(above, dir)
			}
		}
		dirs = append(dirs, above...)
	}
	return outside(guarded, dirs)
}

// roots returns what workspace-write may write in any cwd.
func (p policy) roots() []string { return append(resolved("/tmp", os.TempDir()), p.writable...) }

// resolved follows the links in as much of each path as exists.
func resolved(paths ...string) []string {
	all := make([]string, len(paths))
	for i, path := range paths {
		all[i] = sandbox.FollowLinks(path)
	}
	return all
}

func outside(dirs, paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return sandbox.AnyContains(dirs, path) })
}
