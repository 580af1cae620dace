package codex

import (
	"golang.org/x/mod/semver"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/codex/manifest"
)

// The first versions of Codex that can do something.
const (
	firstToStopAgents = "0.145.0" // An older one refuses the key agents.enabled.
	firstToUnload     = "0.154.0" // at once, and so to reload a thread; an older one is spoken to as the oldest is
)

const updateCodex = "update Codex: npm install -g " + manifest.Package

// olderThan takes a Codex built from source, which has no version of its own, for a current one.
func (s *server) olderThan(version string) bool {
	own := "v" + s.version
	return semver.IsValid(own) && own != "v0.0.0" && semver.Compare(own, "v"+version) < 0
}

// tooOldToSandbox says why this Codex may run only with full access, if that is so.
func (s *server) tooOldToSandbox() *executor.Error {
	oldest := manifest.Get().OldestSandboxed
	if !s.olderThan(oldest) {
		return nil
	}
	return executor.Errorf(executor.Unsupported, "Codex %s cannot keep the sandbox's promises; read-only and workspace-write need %s or later",
		s.version, oldest).WithRemedy(updateCodex)
}
