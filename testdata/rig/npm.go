package rig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// install returns the cached folder in which npm has installed what these files describe,
// installing it first if nobody has. A folder appears whole and verified, or not at all.
func install(t T, name string, files map[string]string, verify func(dir string) error) string {
	t.Helper()
	digest := sha256.Sum256(fmt.Append(nil, files))
	dir := Root(t, ".cache", "npm", fmt.Sprintf("%s-%x", name, digest[:4]))
	err := exclusively(dir, func() error {
		if _, err := os.Stat(dir); err == nil {
			return nil
		}
		t.Logf("installing %s with npm, once", name)
		partial := dir + ".partial"
		Check(t, os.RemoveAll(partial))
		for file, content := range files {
			WriteFile(t, filepath.Join(partial, file), content)
		}
		verb := "install"
		if files["package-lock.json"] != "" {
			verb = "ci"
		}
		npm := exec.Command("npm", verb, "--ignore-scripts", "--no-audit", "--no-fund", "--include=optional")
		npm.Dir = partial
		if out, err := npm.CombinedOutput(); err != nil {
			return fmt.Errorf("npm %s: %w\n%s", verb, err, out)
		}
		if verify != nil {
			if err := verify(partial); err != nil {
				return err
			}
		}
		return os.Rename(partial, dir)
	})
	if err != nil {
		t.Fatalf("installing %s, which takes Node 20 or later, npm and its registry: %v", name, err)
	}
	return dir
}

// only returns the one file that matches the pattern.
func only(t T, pattern string) string {
	t.Helper()
	found, err := filepath.Glob(pattern)
	if err != nil || len(found) != 1 {
		t.Fatalf("want one file like %s, found %q (%v)", pattern, found, err)
	}
	return found[0]
}
