package codex

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestFind(t *testing.T) {
	const (
		brew    = "opt/homebrew/lib/node_modules/@openai/codex/"
		roaming = "home/Roaming/npm/"
	)
	for name, c := range map[string]struct {
		os, setting string
		files       []string // the first is to be found; "A -> B" is a link
	}{
		"PATH comes first":      {"linux", "codex", []string{"path/codex", "usr/local/bin/codex"}},
		"a relative setting":    {"linux", "./mine", []string{"config/mine", "path/mine"}},
		"a setting in the home": {"linux", "~/mine", []string{"home/mine"}},
		"nvm":                   {"linux", "codex", []string{"home/.nvm/versions/node/v22.1.0/bin/codex", "home/.nvm/versions/node/v20.1.0/bin/codex"}},
		"an app bundle":         {"darwin", "codex", []string{"Applications/Codex.app/Contents/Resources/codex"}},
		"npm under Homebrew": {"darwin", "codex", []string{
			brew + "node_modules/@openai/codex-darwin-x64/vendor/x86_64-apple-darwin/bin/codex",
			brew + "node_modules/@openai/codex-darwin-arm64/vendor/aarch64-apple-darwin/bin/codex",
			brew + "bin/codex.js", "opt/homebrew/bin/codex -> " + brew + "bin/codex.js",
		}},
		"a Windows shim": {"windows", "codex", []string{
			roaming + "node_modules/@openai/codex/node_modules/@openai/codex-win32-x64/vendor/x86_64-pc-windows-msvc/bin/codex.exe",
			roaming + "codex.cmd", roaming + "codex",
		}},
		"a project's Windows shim": {"windows", "node_modules/.bin/codex.CMD", []string{
			"config/node_modules/@openai/codex-win32-x64/vendor/x86_64-pc-windows-msvc/bin/codex.exe",
			"config/node_modules/@openai/codex/package.json", "config/node_modules/.bin/codex.cmd",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			root := rig.Dir(t)
			env := map[string]string{"PATH": root + "/path", "HOME": root + "/home", "APPDATA": root + "/home/Roaming"}
			s := system{os: c.os, arch: "amd64", root: root, getenv: func(name string) string { return env[name] }}
			if path, err := s.find(c.setting, root+"/config"); err == nil {
				t.Fatalf("found %s on an empty system", path)
			}
			for _, file := range c.files {
				file, target, link := strings.Cut(filepath.Join(root, file), " -> ")
				rig.Check(t, os.MkdirAll(filepath.Dir(file), 0o700))
				if link {
					rig.Check(t, os.Symlink(filepath.Join(root, target), file))
				} else {
					rig.Check(t, os.WriteFile(file, nil, 0o700))
				}
			}
			path, err := s.find(c.setting, root+"/config")
			equal(t, []any{path, err}, []any{filepath.Join(root, c.files[0]), nil})
		})
	}

	t.Run("the real launcher", func(t *testing.T) {
		version := manifest.Get().Version
		path, err := Find("node_modules/.bin/codex", rig.CodexInstall(t, version))
		equal(t, []any{path, err}, []any{resolved(rig.CodexVersion(t, version))[0], nil})
	})
}
