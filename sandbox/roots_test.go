package sandbox

import (
	"os"
	"testing"
)

func TestResolve(t *testing.T) {
	dir := folder(t, "app/src/", "app/..data/", "app-secrets/", "lib/")
	ok(t, os.Symlink(dir+"/app-secrets", dir+"/app/out"))
	ok(t, os.Symlink(dir+"/app", dir+"/link"))
	roots := Roots{dir + "/link", dir + "/gone", dir + "/lib"}
	for path, want := range map[string]string{
		"": "/app", "src": "/app/src", "..data": "/app/..data", "../lib": "/lib", dir + "/link/src/": "/app/src",
	} {
		if got, err := roots.Resolve(path); got != dir+want {
			t.Errorf("Resolve(%q) = %q, %v; want %s", path, got, err, want)
		}
	}
	for _, path := range []string{"out", "..", "missing", dir + "/app-secrets", dir + "/app/../app-secrets", "/", "a\x00"} {
		_, err := roots.Resolve(path)
		wantError(t, err, roots...)
	}
	_, err := Roots{}.Resolve(dir)
	wantError(t, err, "add a folder to workspaces")
}

func TestContains(t *testing.T) {
	for _, tc := range []struct {
		goos, dir, path string
		want            bool
	}{
		{"linux", "/", "/a", true},
		{"linux", "/a/", "/a", true},
		{"linux", "/a", "/ab", false},
		{"linux", "/a/b", "/a", false},
		{"linux", "", "a", false},
		{"linux", "/a", "/A/b", false},
		{"darwin", "/a", "/A/b", true},
		{"windows", "/A", "/a/b", true},
	} {
		if contains(tc.goos, tc.dir, tc.path) != tc.want {
			t.Errorf("wrong for %+v", tc)
		}
	}
}
