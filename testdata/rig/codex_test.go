package rig

import (
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/plugins/codex/manifest"
)

func TestInstalledCodexIsHeldToTheManifest(t *testing.T) {
	pinned := manifest.Get()
	lock := []byte(ReadFile(t, CodexInstall(t, pinned.Version)+"/package-lock.json"))
	Check(t, checkIntegrity(lock, pinned.Integrity))
	pinned.Integrity[manifest.Package] = "sha512-other"
	if err := checkIntegrity(lock, pinned.Integrity); err == nil || !strings.Contains(err.Error(), "sha512-other") {
		t.Errorf("a different hash gave %v", err)
	}
}
