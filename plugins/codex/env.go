package codex

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/sandbox"
)

// agentEnv returns Codex's home folder and its environment.
func agentEnv(dir string) (home string, env []string, _ error) {
	// Commands get no login shell, and a desktop app has no shell's PATH.
	system := thisSystem()
	path := filepath.SplitList(os.Getenv("PATH"))
	for _, folder := range system.toolFolders() {
		if !slices.Contains(path, folder) {
			path = append(path, folder)
		}
	}
	env = append(os.Environ(), "PATH="+strings.Join(path, string(filepath.ListSeparator)))

	if home = os.Getenv("CODEX_HOME"); home == "" {
		return filepath.Join(system.home(), ".codex"), env, nil
	}
	if !filepath.IsAbs(home) {
		home = filepath.Join(dir, home)
	}
	if !exists(home) {
		return "", nil, executor.Errorf(executor.Unavailable, "CODEX_HOME names %s, which does not exist", home).
			WithRemedy("create that folder, or correct the variable")
	}
	return home, append(env, "CODEX_HOME="+home), nil
}

// dotEnv returns the variables that Codex loads from a file in its home, as NAME=VALUE.
func dotEnv(home string) (environ []string) {
	text, _ := os.ReadFile(filepath.Join(home, dotEnvFile))
	for line := range strings.Lines(string(text)) {
		name, value, ok := strings.Cut(line, "=")
		if words := strings.Fields(name); ok && len(words) > 0 && !strings.HasPrefix(words[0], "#") {
			environ = append(environ, words[len(words)-1]+"="+strings.TrimSpace(value)) // after any "export"
		}
	}
	return environ
}

const dotEnvFile = ".env"

// hiddenEnv adds to the host's hidden variables the secrets that only Codex knows of.
func (s *server) hiddenEnv() []string {
	_, names := sandbox.Env{InheritCredentials: true}.Filter(s.dotEnv)
	if user := s.user.Load(); user != nil {
		for _, provider := range user.Providers {
			for _, name := range append(slices.Collect(maps.Values(provider.EnvHeaders)), provider.EnvKey) {
				if name != "" && !sandbox.IsCredential(name) { // The host has decided on the others.
					names = append(names, name)
				}
			}
		}
	}
	names = append(names, s.HiddenEnv...)
	slices.Sort(names)
	return slices.Compact(names)
}

// commandEnv returns the policy for the environment of a thread's commands: the user's own, less
// the hidden variables. If whole is not empty, it takes the place of Codex's environment.
func commandEnv(user shellPolicy, hidden, whole []string) shellPolicy {
	// Ours replaces the user's list, so it must repeat it. Codex merges the other keys.
	p := shellPolicy{Set: map[string]string{}}
	hidden = append(slices.Clip(hidden), "BASH_ENV")
	if len(user.Filters) == 0 {
		p.Exclude = slices.Concat(user.Exclude, hidden)
	} else {
		p.Filters = map[string]string{}
		for _, name := range hidden {
			p.Filters[strings.ToUpper(name)] = "exclude" // Codex ignores case, and refuses duplicates.
		}
	}
	if len(whole) > 0 {
		p.Inherit, p.Set = "none", variables(whole)
		maps.DeleteFunc(p.Set, func(name, _ string) bool { return slices.Contains(hidden, name) })
	}
	// Start-up files often export the very credentials that were filtered out. Even with no login,
	// a top-level bash reads .bashrc when its input is a socket, and zsh always reads .zshenv.
	p.Set["SHLVL"], p.Set["ZDOTDIR"] = "1", os.DevNull
	return p
}

// execEnv is commandEnv for a command outside any thread, as changes to Codex's environment.
func execEnv(hidden, whole []string) map[string]*string {
	p := commandEnv(shellPolicy{}, hidden, whole)
	changes := map[string]*string{}
	if len(whole) > 0 {
		p.Exclude = slices.AppendSeq(p.Exclude, maps.Keys(variables(os.Environ())))
	}
	for _, name := range p.Exclude {
		changes[name] = nil
	}
	for name, value := range p.Set {
		changes[name] = &value
	}
	return changes
}

func variables(environ []string) map[string]string {
	values := map[string]string{}
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			values[name] = value
		}
	}
	return values
}
