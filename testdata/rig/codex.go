package rig

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// Codex returns the native binary of the Codex in the manifest, installing it if need be.
// The variable RIG_CODEX names another binary to use instead.
func Codex(t T) string {
	t.Helper()
	if path := os.Getenv("RIG_CODEX"); path != "" {
		return path
	}
	return CodexVersion(t, manifest.Get().Version)
}

// CodexVersion returns the native binary of any exact version of Codex.
func CodexVersion(t T, version string) string {
	t.Helper()
	return only(t, filepath.Join(CodexInstall(t, version), "node_modules/@openai/codex-*/vendor/*/*/codex"))
}

// CodexInstall returns the folder with that version's package-lock.json and node_modules;
// npm's launcher is node_modules/.bin/codex. The manifest's version must match its hashes.
func CodexInstall(t T, version string) string {
	t.Helper()
	pinned := manifest.Get()
	files := map[string]string{"package.json": fmt.Sprintf(`{"dependencies": {%q: %q}}`, manifest.Package, version)}
	return install(t, "codex-"+version, files, func(dir string) error {
		if version != pinned.Version {
			return nil
		}
		return checkIntegrity([]byte(ReadFile(t, filepath.Join(dir, "package-lock.json"))), pinned.Integrity)
	})
}

// checkIntegrity compares the hashes that npm held its downloads to with the expected ones.
func checkIntegrity(lockfile []byte, want map[string]string) error {
	var lock struct {
		Packages map[string]struct{ Integrity string }
	}
	if err := json.Unmarshal(lockfile, &lock); err != nil {
		return err
	}
	for path, p := range lock.Packages {
		name, installed := strings.CutPrefix(path, "node_modules/")
		if installed && (p.Integrity == "" || p.Integrity != want[name]) {
			return fmt.Errorf("%s has the hash %q, but the manifest says %q", name, p.Integrity, want[name])
		}
	}
	return nil
}

// CodexHome returns a folder for CODEX_HOME whose config.toml talks to the model and nothing else.
// Each setting is a TOML line with a dotted key, and replaces the default for that key:
//
//	rig.CodexHome(t, m, `model = "mine"`, rig.CodexRetries)
func CodexHome(t T, m *model.Server, settings ...string) string {
	t.Helper()
	defaults := []string{
		`model_provider = "scripted"`,
		`model_providers.scripted.name = "scripted"`,
		`model_providers.scripted.base_url = "` + m.URL + `/v1"`,
		`model_providers.scripted.wire_api = "responses"`,
		`model_providers.scripted.request_max_retries = 0`,
		`model_providers.scripted.stream_max_retries = 0`,
		`check_for_update_on_startup = false`,
		`analytics.enabled = false`,
		`features.apps = false`,
		`features.plugins = false`,
		`features.remote_plugin = false`,
		`features.daemon_auto_start = false`,
		`features.daemon_updates = false`,
		`features.api_key_model_discovery = false`,
	}
	given := "\n" + strings.Join(settings, "\n") + "\n"
	var config strings.Builder
	for _, line := range defaults {
		if key, _, _ := strings.Cut(line, "="); !strings.Contains(given, "\n"+key+"=") {
			config.WriteString(line + "\n")
		}
	}
	return filepath.Dir(WriteFile(t, filepath.Join(Dir(t), "config.toml"), config.String()+given))
}

// CodexRetries is the setting for [CodexHome] that lets Codex retry a stream that was cut.
const CodexRetries = `model_providers.scripted.stream_max_retries = 1`
