package rig

import (
	"path/filepath"

	"github.com/knadh/koanf/maps"
	"github.com/knadh/koanf/parsers/yaml"

	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// CodexID is the id of the default executor.
const CodexID = "codex.app-server"

// Map is part of a configuration, or a message's metadata.pillion.
type Map = map[string]any

// Options adjusts a host. The zero value offers Codex, with default settings, on a new workspace.
type Options struct {
	// Config is merged into the configuration, Map by Map.
	Config Map
	// Codex is merged into the entry of the Codex executor.
	Codex Map
	// CodexSettings go to [CodexHome].
	CodexSettings []string
	// NoCodex leaves the Codex executor out.
	NoCodex bool
	// Model is the model to use; nil starts one.
	Model *model.Server
	// Env holds NAME=VALUE pairs for the host's environment.
	Env []string
	// Args are further arguments of pillion serve.
	Args []string
	// Binary is the program to run; empty means [Pillion].
	Binary string
}

// CodexExecutor returns an entry under "executors" for the pinned Codex with that CODEX_HOME.
// Unless its id is [CodexID], add "plugin": CodexID.
func CodexExecutor(t T, home string) Map {
	t.Helper()
	return Map{"env": Map{"CODEX_HOME": home}, "settings": Map{"codex_path": Codex(t)}}
}

// NewHost prepares a host's folders and configuration without starting it. See [StartHost].
func NewHost(t T, o Options) *Host {
	t.Helper()
	h := &Host{
		API:        API{Token: "rig-client-token-0123456789abcdef"},
		Model:      o.Model,
		Workspace:  Dir(t),
		StateDir:   filepath.Join(Dir(t), "state"),
		ConfigFile: filepath.Join(Dir(t), "config.yaml"),
		Listen:     "127.0.0.1:0",
		Binary:     o.Binary,
		Args:       o.Args,
		reports:    Dir(t),
	}
	h.Env = Env(t, append([]string{quickExit + " log_path=" + h.reports + "/race", "PILLION_TOKEN=" + h.Token}, o.Env...)...)
	if h.Model == nil {
		h.Model = Model(t)
	}
	h.Config = Map{"workspaces": []string{h.Workspace}}
	if !o.NoCodex {
		h.CodexHome = CodexHome(t, h.Model, o.CodexSettings...)
		codex := CodexExecutor(t, h.CodexHome)
		merge(codex, o.Codex)
		h.Config["executors"] = Map{CodexID: codex}
	}
	h.Configure(t, o.Config)
	t.Cleanup(func() { h.cleanup(t) })
	return h
}

// Configure merges changes into h.Config and rewrites the configuration file.
func (h *Host) Configure(t T, changes Map) {
	t.Helper()
	merge(h.Config, changes)
	text, err := yaml.Parser().Marshal(h.Config)
	Check(t, err)
	WriteFile(t, h.ConfigFile, string(text))
}

// merge copies, so that hosts may share their options.
func merge(into, changes Map) { maps.Merge(maps.Copy(changes), into) }
