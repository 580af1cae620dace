package rig

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// builds holds each binary's build, so that a process asks for it once.
var builds sync.Map

// Pillion returns the built pillion binary.
func Pillion(t T) string {
	t.Helper()
	return Build(t, "./cmd/pillion")
}

// Build returns the binary of a main package, such as "./examples/echo", with the race detector if
// the caller has it. Test packages share the file: copy it to change it.
func Build(t T, pkg string) string {
	t.Helper()
	root := Root(t)
	key := sha256.Sum256(fmt.Append(nil, root, pkg, race))
	binary := Root(t, ".cache", "bin", fmt.Sprintf("%x", key[:4]), filepath.Base(pkg))
	build, _ := builds.LoadOrStore(binary, sync.OnceValue(func() error {
		if err := readFolders(root); err != nil {
			return err
		}
		return exclusively(binary, func() error { return goBuild(root, pkg, binary) })
	}))
	Check(t, build.(func() error)())
	return binary
}

// goBuild leaves a binary that is up to date alone, so only the first test package links it.
func goBuild(root, pkg, binary string) error {
	cgo := "CGO_ENABLED=0"
	if race {
		cgo = "CGO_ENABLED=1"
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", fmt.Sprint("-race=", race), "-o", binary, pkg)
	cmd.Dir, cmd.Env = root, append(slices.Clip(startEnv), cgo)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build %s: %w\n%s", pkg, err, out)
	}
	return nil
}

// readFolders tells the cache of go test, which watches what a test opens, that the result
// depends on sources that the test does not import.
func readFolders(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
}
