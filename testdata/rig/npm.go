package rig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// NPM returns the folder whose node_modules holds a group of pinned packages, installing it if
// need be. Each folder in testdata/rig/npm is a group.
func NPM(t T, group string) string {
	t.Helper()
	source := Root(t, "testdata", "rig", "npm")
	files := map[string]string{"resolve.mjs": ReadFile(t, filepath.Join(source, "resolve.mjs"))}
	for _, name := range []string{"package.json", "package-lock.json"} {
		files[name] = ReadFile(t, filepath.Join(source, group, name))
	}
	return install(t, group, files, nil)
}

// Node returns the command that runs an ES module, given by its path in the repository, so that
// it can import a group's packages. Its environment is that of [Env], and it is killed at cleanup.
func Node(t T, group, script string, args ...string) *exec.Cmd {
	t.Helper()
	hook := "--import=" + filepath.Join(NPM(t, group), "resolve.mjs")
	return Command(t, "node", append([]string{hook, Root(t, script)}, args...)...)
}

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
		npm.Dir, npm.Env = partial, startEnv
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
