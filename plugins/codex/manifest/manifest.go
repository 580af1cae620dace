// Package manifest states which Codex this release was tested with. The tests,
// the demo and the doctor all take the version from here.
package manifest

import (
	_ "embed"
	"encoding/json"
)

// Package is the npm package that launches Codex.
const Package = "@openai/codex"

//go:embed manifest.json
var source []byte

// Manifest is the content of manifest.json.
type Manifest struct {
	// Version is the Codex that the tests run against.
	Version string `json:"version"`
	// Oldest is the oldest Codex that is supported.
	Oldest string `json:"oldest"`
	// OldestSandboxed is the oldest that keeps the sandboxed modes. Older ones run only with full access.
	OldestSandboxed string `json:"oldestSandboxed"`
	// SchemaDigest identifies the part of Version's schema that the plugin uses.
	SchemaDigest string `json:"schemaDigest"`
	// Integrity holds npm's hash of the launcher and of each platform's package, by package name.
	Integrity map[string]string `json:"integrity"`
}

// Get returns the embedded manifest.
func Get() Manifest {
	var m Manifest
	if err := json.Unmarshal(source, &m); err != nil {
		panic("manifest.json: " + err.Error())
	}
	return m
}
