package config

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// environment holds NAME=VALUE pairs, of which the last counts.
type environment []string

func (e environment) get(name string) string {
	for _, entry := range slices.Backward(e) {
		if n, value, _ := strings.Cut(entry, "="); n == name || runtime.GOOS == "windows" && strings.EqualFold(n, name) {
			return value
		}
	}
	return ""
}

func (e environment) home() string {
	own, _ := os.UserHomeDir()
	if runtime.GOOS == "windows" {
		return cmp.Or(e.get("USERPROFILE"), own)
	}
	return cmp.Or(e.get("HOME"), own)
}

// folder returns Pillion's folder in the one that a variable names or, failing that, in one below
// the home folder. It is empty if neither is known.
func (e environment) folder(variable string, below ...string) string {
	base := e.get(variable)
	if !filepath.IsAbs(base) {
		base = filepath.Join(e.home(), filepath.Join(below...))
	}
	if !filepath.IsAbs(base) {
		return ""
	}
	return filepath.Join(base, "pillion")
}

func (e environment) configDir(goos string) string {
	switch goos {
	case "windows":
		return e.folder("APPDATA", "AppData", "Roaming")
	case "darwin":
		return e.folder("XDG_CONFIG_HOME", "Library", "Application Support")
	}
	return e.folder("XDG_CONFIG_HOME", ".config")
}

func (e environment) stateDir(goos string) string {
	switch goos {
	case "windows":
		return e.folder("LOCALAPPDATA", "AppData", "Local")
	case "darwin":
		return e.folder("XDG_STATE_HOME", "Library", "Application Support")
	}
	return e.folder("XDG_STATE_HOME", ".local", "state")
}

// expand replaces a leading ~ with the home folder.
func (e environment) expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, "~"+string(filepath.Separator)) {
		return cmp.Or(e.home(), "~") + path[1:]
	}
	return path
}

// abs makes a path absolute, starting at dir or else the working directory. Empty stays empty.
func (e environment) abs(dir, path string) string {
	if path == "" {
		return ""
	}
	if path = e.expand(path); !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	abs, _ := filepath.Abs(path)
	return cmp.Or(abs, path)
}

// address makes the path of a unix: address absolute.
func (e environment) address(dir, listen string) string {
	if path, ok := strings.CutPrefix(listen, "unix:"); ok {
		return "unix:" + e.abs(dir, path)
	}
	return listen
}
