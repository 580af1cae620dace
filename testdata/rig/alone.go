package rig

import (
	"path/filepath"
	"strings"
)

// Module is the path of Pillion's module.
const Module = "github.com/pillion-dev/pillion"

// BuildAlone builds an example's main.go as a module of its own, which can use only what Pillion
// exports. It returns the binary, which lies in that module's folder.
func BuildAlone(t T, example string) string {
	t.Helper()
	dir := Dir(t)
	// The same versions as Pillion's, so that nothing is downloaded.
	mod := strings.Replace(ReadFile(t, Root(t, "go.mod")), Module, "example.com/"+example, 1)
	WriteFile(t, filepath.Join(dir, "go.mod"), mod+"require "+Module+" v0.0.0\nreplace "+Module+` => "`+Root(t)+"\"\n")
	WriteFile(t, filepath.Join(dir, "go.sum"), ReadFile(t, Root(t, "go.sum")))
	WriteFile(t, filepath.Join(dir, "main.go"), ReadFile(t, Root(t, "examples", example, "main.go")))
	binary := filepath.Join(dir, example)
	Check(t, goBuild(dir, ".", binary))
	return binary
}
