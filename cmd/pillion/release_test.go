//go:build unix

package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// tool runs a developer's tool with this process's environment, which leads to its caches.
func tool(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, &stderr)
	}
	return string(out)
}

// TestRelease builds one after the other, so that the second finds the first one's packages cached.
func TestRelease(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{})

	dist, unpacked := rig.Dir(t), rig.Dir(t)
	archive := strings.TrimSpace(tool(t, rig.Root(t), []string{"CGO_ENABLED=0"}, "go", "run", "./testdata/rig/dist",
		"-version=v1.2.3", "-out="+dist, "-targets="+runtime.GOOS+"/"+runtime.GOARCH))
	equal(t, rig.ReadFile(t, filepath.Join(dist, "checksums.txt")), fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(rig.ReadFile(t, archive))), filepath.Base(archive)))
	tool(t, unpacked, nil, "tar", "xzf", archive)
	u.binary = filepath.Join(unpacked, "pillion")
	contains(t, u.ok(t, "version"), "pillion v1.2.3 ")
	contains(t, u.ok(t, "run", "--standalone", "exec pwd"), u.dir)

	// The clone is of the files as they are now, less those that git ignores.
	origin, clone, bin := rig.Dir(t), rig.Dir(t), rig.Dir(t)
	tool(t, origin, nil, "git", "init", "--bare")
	scratch := []string{"GIT_DIR=" + origin, "GIT_WORK_TREE=" + rig.Root(t), "GIT_INDEX_FILE=" + filepath.Join(origin, "index")}
	tool(t, rig.Root(t), scratch, "git", "add", "--all")
	tool(t, rig.Root(t), scratch, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--no-gpg-sign", "--no-verify", "--message=test")
	tool(t, clone, nil, "git", "clone", origin, ".")
	tool(t, clone, []string{"CGO_ENABLED=0", "GOBIN=" + bin}, "go", "install", "-trimpath", "-buildvcs=true", "./cmd/pillion")
	rig.Check(t, os.RemoveAll(clone))
	u.binary = filepath.Join(bin, "pillion")
	contains(t, u.ok(t, "version"), "pillion v0.0.0-")
	contains(t, u.ok(t, "run", "--standalone", "exec pwd"), u.dir)
}
