package rig

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// Agent is a real agent that speaks the Agent Client Protocol, set up to talk only to the scripted model.
type Agent struct {
	// Command starts it.
	Command []string
	// Env must be added to its environment. HOME is a folder of its own.
	Env map[string]string
}

// Environ returns Env as NAME=VALUE pairs.
func (a Agent) Environ() []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		pairs = append(pairs, name+"="+a.Env[name])
	}
	return pairs
}

// Executor returns the agent's entry under "executors" in a configuration.
func (a Agent) Executor() Map {
	return Map{"plugin": "acp", "env": a.Env, "settings": Map{"command": a.Command}}
}

// OpenCode returns the pinned OpenCode. Its models are scripted/plain, the default, and
// scripted/deep, with the efforts low and high. permission, "ask" or "allow", governs its commands and edits.
func OpenCode(t T, m *model.Server, permission string) Agent {
	t.Helper()
	config := fmt.Sprintf(`{
		"model": "scripted/plain",
		"enabled_providers": ["scripted"],
		"permission": {"bash": %[2]q, "edit": %[2]q, "external_directory": %[2]q},
		"provider": {"scripted": {
			"npm": "@ai-sdk/openai-compatible",
			"options": {"baseURL": %[1]q, "apiKey": "dummy"},
			"models": {
				"plain": {"name": "Plain", "modalities": {"input": ["text", "image"], "output": ["text"]}},
				"deep": {"name": "Deep", "reasoning": true,
					"variants": {"low": {"reasoningEffort": "low"}, "high": {"reasoningEffort": "high"}}}}}}}`,
		m.URL+"/v1", permission)
	// npm may install several builds for one platform; the shortest name is the ordinary one.
	builds, _ := filepath.Glob(filepath.Join(NPM(t, "opencode"), "node_modules/opencode-*/bin/opencode"))
	builds = slices.DeleteFunc(builds, func(path string) bool { return filepath.Base(filepath.Join(path, "../..")) == "opencode-ai" })
	if len(builds) == 0 {
		t.Fatalf("npm installed no OpenCode for this platform")
	}
	return Agent{
		Command: []string{slices.MinFunc(builds, func(a, b string) int { return len(a) - len(b) }), "acp"},
		Env: map[string]string{
			"HOME":                             Dir(t),
			"OPENCODE_CONFIG_CONTENT":          config,
			"OPENCODE_PURE":                    "1",
			"OPENCODE_DISABLE_AUTOUPDATE":      "1",
			"OPENCODE_DISABLE_MODELS_FETCH":    "1",
			"OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD":    "1",
			"npm_config_offline":               "true",
		},
	}
}

// Gemini returns the pinned Gemini CLI. It asks before it runs a command or writes a file.
func Gemini(t T, m *model.Server) Agent {
	t.Helper()
	home := Dir(t)
	WriteFile(t, filepath.Join(home, ".gemini", "settings.json"), `{
		"security": {"auth": {"selectedType": "gemini-api-key"}},
		"privacy": {"usageStatisticsEnabled": false},
		"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"model": {"disableLoopDetection": true},
		"tools": {"useRipgrep": false}}`)
	return Agent{
		Command: []string{filepath.Join(NPM(t, "gemini"), "node_modules/.bin/gemini"), "--acp"},
		Env: map[string]string{
			"HOME":                       home,
			"GEMINI_API_KEY":             "dummy",
			"GOOGLE_GEMINI_BASE_URL":     m.URL,
			"GEMINI_CLI_TRUST_WORKSPACE": "true",
		},
	}
}
