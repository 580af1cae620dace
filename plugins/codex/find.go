package codex

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/executor"
)

// Find returns the binary that the setting codex_path leads to. A path is taken from dir; a bare
// name is looked for in PATH, then where Codex is usually installed. In place of npm's launcher it
// returns the native binary behind it, which needs no Node.
func Find(codexPath, dir string) (string, error) {
	return thisSystem().find(codexPath, dir)
}

// A system is what the search depends on, so that any system's can be tested on any other.
type system struct {
	os, arch string
	root     string // of the file system; empty outside tests
	getenv   func(string) string
}

func thisSystem() system { return system{os: runtime.GOOS, arch: runtime.GOARCH, getenv: os.Getenv} }

func (s system) find(name, dir string) (string, error) {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = filepath.Join(s.home(), rest)
	}
	if filepath.Base(name) != name {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		if path := s.program(name); path != "" {
			return path, nil
		}
		return "", executor.Errorf(executor.Unavailable, "settings.codex_path: %s is not a program that can be run", name).
			WithRemedy("correct the path, or install Codex: npm install -g @openai/codex")
	}
	for _, folder := range slices.Concat(filepath.SplitList(s.getenv("PATH")), s.toolFolders(), s.appFolders()) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if path := s.program(filepath.Join(folder, name)); path != "" {
			return path, nil
		}
	}
	return "", executor.Errorf(executor.Unavailable, "%q was not found in PATH or where Codex is usually installed", name).
		WithRemedy("install Codex (npm install -g @openai/codex), or name its binary in settings.codex_path")
}

func (s system) home() string {
	if s.os == "windows" {
		return s.getenv("USERPROFILE")
	}
	return s.getenv("HOME")
}

// toolFolders are those that a shell's profile usually adds to PATH, and that exist.
func (s system) toolFolders() []string {
	if s.os == "windows" {
		return slices.Concat(
			below(s.getenv("APPDATA"), "npm"),
			below(s.getenv("LOCALAPPDATA"), "pnpm", "Microsoft/WinGet/Links"),
			below(s.home(), ".bun/bin", "scoop/shims"))
	}
	return slices.Concat(
		below(s.getenv("NPM_CONFIG_PREFIX"), "bin"),
		below(s.home(), ".local/bin", ".npm-global/bin", ".bun/bin", ".volta/bin", ".local/share/pnpm", "Library/pnpm",
			".nvm/versions/node/*/bin", ".local/share/fnm/aliases/default/bin", ".local/share/mise/shims"),
		below(s.root+"/", "opt/homebrew/bin", "usr/local/bin", "home/linuxbrew/.linuxbrew/bin"))
}

// appFolders are those in which a desktop app carries its own Codex.
func (s system) appFolders() []string {
	bundles := []string{"Applications/Codex.app/Contents/Resources", "Applications/ChatGPT.app/Contents/Resources"}
	switch s.os {
	case "darwin":
		return append(below(s.root+"/", bundles...), below(s.home(), bundles...)...)
	case "windows":
		return below(s.getenv("LOCALAPPDATA"), "Programs/OpenAI/Codex/bin", "OpenAI/Codex/bin")
	}
	return nil
}

// below returns what matches the patterns in base; of several versions, the last by name comes first.
func below(base string, patterns ...string) (paths []string) {
	if base == "" {
		return nil
	}
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(base), pattern)
		for _, match := range slices.Backward(matches) {
			paths = append(paths, filepath.Join(base, match))
		}
	}
	return paths
}

// program returns the binary to run for path, or "".
func (s system) program(path string) string {
	if s.os == "windows" {
		stem := path
		if ext := strings.ToLower(filepath.Ext(path)); ext == ".exe" || ext == ".cmd" || ext == ".ps1" {
			stem = path[:len(path)-len(ext)]
		}
		if exists(stem + ".exe") {
			return stem + ".exe"
		}
		if !exists(stem + ".cmd") {
			return ""
		}
		// A shim is never run, because cmd.exe would rewrite the arguments. Its package lies beside
		// it, or beside its .bin folder.
		shims := filepath.Dir(path)
		return cmp.Or(s.native(filepath.Join(shims, "node_modules/@openai/codex")), s.native(filepath.Join(shims, "../@openai/codex")))
	}
	if _, err := exec.LookPath(path); err != nil {
		return ""
	}
	if target, _ := filepath.EvalSymlinks(path); filepath.Base(target) == "codex.js" {
		return cmp.Or(s.native(filepath.Dir(filepath.Dir(target))), path)
	}
	return path
}

// native returns this system's binary for the npm package in that folder, or "". It is in a
// package of its own, nested or alongside.
func (s system) native(launcher string) string {
	launcher, err := filepath.EvalSymlinks(launcher)
	if err != nil {
		return ""
	}
	platform, binary := "codex-"+s.os+"-", "vendor/*/*/codex"
	if s.os == "windows" {
		platform, binary = "codex-win32-", binary+".exe"
	}
	// Node may be built for the other architecture, which the system then emulates.
	for _, arch := range []string{strings.Replace(s.arch, "amd64", "x64", 1), "*"} {
		if paths := append(below(launcher, "node_modules/@openai/"+platform+arch+"/"+binary),
			below(filepath.Dir(launcher), platform+arch+"/"+binary)...); len(paths) > 0 {
			return paths[0]
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
