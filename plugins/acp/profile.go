package acp

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A profile is what the protocol does not tell of an agent.
type profile struct {
	state   []string // folders that it writes in every sandbox
	needs   []string // folders that it would make at start, and need not write
	overlay overlay
	watched []string // files that decide its models and its login
	ownEnv  []string // how the names of its variables begin

	askModes        []string // the first on offer makes it ask
	unattendedModes []string // the first on offer makes it work without asking

	// govern readies a cell for an agent whose modes do not decide what it asks.
	govern func(*plugin, context.Context, *cell) error

	moves      bool     // it resumes a session in any folder
	deleteArgs []string // in place of "acp", and before an id, these delete a session
	login      string   // the remedy for auth_required
}

func profileFor(s settings) profile {
	var p profile
	switch cmp.Or(s.Agent, recognize(s.Command)) {
	case "opencode":
		p = openCode()
	case "gemini":
		p = gemini()
	case "claude":
		p = claude()
	default:
		p = profile{askModes: []string{"default"}, login: "log in with the agent's own command, or name its key in the executor's pass_env"}
	}
	p.state = append(p.state, s.StateDirs...)
	return p
}

// recognize finds a known agent in a command, also behind a launcher such as npx.
func recognize(command []string) string {
	for _, word := range command {
		name := strings.ToLower(filepath.Base(word))
		if end := strings.IndexAny(name, "@."); end > 0 {
			name = name[:end]
		}
		switch name {
		case "opencode", "opencode-ai":
			return "opencode"
		case "gemini", "gemini-cli":
			return "gemini"
		case "claude-agent-acp", "claude-code-acp":
			return "claude"
		}
	}
	return ""
}

func openCode() profile {
	data := filepath.Join(folder("XDG_DATA_HOME", ".local/share"), "opencode")
	config := filepath.Join(folder("XDG_CONFIG_HOME", ".config"), "opencode")
	return profile{
		state: []string{data, filepath.Join(folder("XDG_STATE_HOME", ".local/state"), "opencode")},
		needs: []string{config},
		// Its cache holds programs that it downloads and runs.
		overlay: overlay{
			variable: "XDG_CACHE_HOME", source: folder("XDG_CACHE_HOME", ".cache"),
			open: []string{"opencode", "opencode/bin", "opencode/packages"},
		},
		watched:    append(within(config, "opencode.json", "opencode.jsonc"), filepath.Join(data, "auth.json"), os.Getenv("OPENCODE_CONFIG")),
		ownEnv:     []string{"OPENCODE_"},
		govern:     (*plugin).governOpenCode,
		deleteArgs: []string{"session", "delete"},
		login:      "run `opencode auth login`, or name the provider's key in the executor's pass_env",
	}
}

func gemini() profile {
	top := folder("GEMINI_CLI_HOME", "")
	dir := filepath.Join(top, ".gemini")
	return profile{
		state: within(dir, "tmp", "history"),
		// It rebuilds its index of projects from the markers in those two folders.
		overlay: overlay{
			variable: "GEMINI_CLI_HOME", source: top, open: []string{".gemini"},
			omit: []string{".gemini/projects.json", ".gemini/projects.json.lock"}, login: ".gemini/oauth_creds.json",
		},
		watched:         within(dir, "settings.json", "google_accounts.json", ".env"),
		ownEnv:          []string{"GEMINI_", "GOOGLE_"},
		askModes:        []string{"default"},
		unattendedModes: []string{"yolo"},
		login:           "run `gemini` and sign in, or name GEMINI_API_KEY in the executor's pass_env",
	}
}

func claude() profile {
	dir := folder("CLAUDE_CONFIG_DIR", ".claude")
	return profile{
		state: within(dir, "projects", "tasks", "todos", "plans"),
		// Its shells, confined or not, run the scripts in the first two of omit.
		overlay: overlay{
			variable: "CLAUDE_CONFIG_DIR", source: dir, login: ".credentials.json",
			omit:   []string{"shell-snapshots", "session-env", "sessions", "file-history", "backups", "debug", ".claude.json"},
			copied: filepath.Join(folder("CLAUDE_CONFIG_DIR", ""), ".claude.json"),
		},
		watched:         within(dir, "settings.json", ".credentials.json"),
		ownEnv:          []string{"CLAUDE_", "ANTHROPIC_"},
		askModes:        []string{"default"},
		unattendedModes: []string{"bypassPermissions", "auto", "acceptEdits"},
		moves:           true,
		login:           "run `claude /login`, or name ANTHROPIC_API_KEY in the executor's pass_env",
	}
}

// folder returns the one that the variable names, or else the usual one below the home folder.
func folder(variable, usual string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(home(), usual))
}

func within(dir string, names ...string) []string {
	paths := slices.Clone(names)
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}
