package fleet

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/sandbox"
)

// A spec is all that one executor is started with.
type spec struct {
	config config.Executor
	env    []string
	start  executor.Config
}

func newSpec(cfg *config.Config, id string, environ []string) spec {
	e := cfg.Executors[id]
	env, hiddenEnv := agentEnv(cfg, e, environ)
	s := spec{config: e, env: env, start: executor.Config{
		ID: id, Settings: e.Settings, Dir: e.Source.Dir, Model: e.Model, Sandbox: e.Sandbox, Grace: e.DisposeGrace,
		HiddenEnv: hiddenEnv, Hidden: Hidden(cfg), Protected: protected(cfg),
		Network: e.Network, WritableRoots: e.WritableRoots, GitWrite: e.GitWrite, KeepCommands: e.BackgroundCommands == "context",
	}}
	if len(cfg.Workspaces) > 0 {
		s.start.Workspace = cfg.Workspaces[0]
	}
	return s
}

// identity is the part of a spec that is worth a new process when it changes.
func (s spec) identity(cfg *config.Config) spec {
	s.config.Source, s.start.Workspace = config.Source{}, ""
	// Installing a plugin restarts the other executors only if their turns could replace it unnoticed.
	writable := slices.Concat(cfg.Workspaces, s.config.WritableRoots)
	s.start.Protected = slices.DeleteFunc(slices.Clone(s.start.Protected), func(path string) bool {
		return pinned(cfg, path) || !sandbox.AnyContains(writable, path)
	})
	return s
}

func pinned(cfg *config.Config, path string) bool {
	for _, e := range cfg.Executors {
		if e.IsPath() && sandbox.FollowLinks(e.Plugin) == path {
			return e.SHA256 != ""
		}
	}
	return false
}

// agentEnv returns what an executor's agent gets of environ, and the names to keep from its commands.
func agentEnv(cfg *config.Config, e config.Executor, environ []string) (env, hidden []string) {
	rules := sandbox.Env{Set: e.Env, Pass: e.PassEnv, Commands: e.CommandEnv, InheritCredentials: e.InheritEnvironmentCredentials}
	for _, other := range cfg.Executors {
		rules.Known = slices.Concat(rules.Known, other.PassEnv, other.CommandEnv)
	}
	return rules.Filter(without(environ, cfg.SecretEnv))
}

// CommandEnv returns what an executor's commands may see of environ.
func CommandEnv(cfg *config.Config, e config.Executor, environ []string) []string {
	return without(agentEnv(cfg, e, environ))
}

func without(environ, names []string) []string {
	return slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// Hidden returns the paths that no sandboxed turn may read or write, without links.
func Hidden(cfg *config.Config) []string {
	var paths []string
	for _, path := range slices.Concat([]string{cfg.StateDir}, cfg.Private, secretFiles(cfg)) {
		if path != "" {
			paths = append(paths, sandbox.FollowLinks(path))
		}
	}
	slices.Sort(paths)
	// What lies in a hidden folder is hidden already.
	return slices.DeleteFunc(slices.Compact(slices.Clone(paths)), func(path string) bool {
		return slices.ContainsFunc(paths, func(dir string) bool { return dir != path && sandbox.Contains(dir, path) })
	})
}

// secretFiles returns the files that plugins' settings name under keys such as token_file.
func secretFiles(cfg *config.Config) (paths []string) {
	for _, e := range cfg.Executors {
		var settings map[string]any
		_ = json.Unmarshal(e.Settings, &settings) // There may be none.
		for key, value := range settings {
			if path, _ := value.(string); path != "" && strings.HasSuffix(key, "_file") && sandbox.IsCredential(key) {
				if !filepath.IsAbs(path) {
					path, _ = filepath.Abs(filepath.Join(e.Source.Dir, path))
				}
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// protected returns the binaries that the host will run again.
func protected(cfg *config.Config) []string {
	paths := map[string]bool{}
	if self, err := os.Executable(); err == nil {
		paths[sandbox.FollowLinks(self)] = true
	}
	for _, e := range cfg.Executors {
		if e.IsPath() {
			paths[sandbox.FollowLinks(e.Plugin)] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}
