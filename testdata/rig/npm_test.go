package rig_test

import (
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestScriptsImportTheirGroup(t *testing.T) {
	t.Parallel()
	out, err := rig.Node(t, "a2a", "testdata/rig/npm/exports.mjs", "a2a-v1/client", "a2a-v03/client").CombinedOutput()
	if err != nil || strings.Count(string(out), " ClientFactory ") != 2 {
		t.Errorf("error %v, output:\n%s", err, out)
	}
}
