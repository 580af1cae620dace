package cli

import (
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/plugins/codex/manifest"
)

func TestCodexVersion(t *testing.T) {
	m := manifest.Manifest{Version: "0.177.4", Oldest: "0.130.0"}
	for version, want := range map[string]verdict{"0.177.4": passed, "0.130.0": warning, "0.180.0-alpha.1": warning, "nightly": warning, "0.99.0": failed} {
		if got := codexVersion(catalog.Executor{Version: version}, m); got.Verdict != want || (got.Fix == "") != (want == passed) {
			t.Errorf("%s: got %+v, want the verdict %s", version, got, want)
		}
	}
}
