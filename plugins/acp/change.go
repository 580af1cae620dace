package acp

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/pillion-dev/pillion/executor"
)

func diffsIn(content json.RawMessage) (diffs []toolContent) {
	for _, c := range loosely[[]toolContent](content) {
		if c.Type == "diff" {
			diffs = append(diffs, c)
		}
	}
	return diffs
}

// changes describes an edit from what the agent tells. It reads no file: the plugin is not confined,
// and would read whatever path the agent named.
func (f facts) changes(cwd string, in toolInput, result toolResult) []executor.Change {
	diffs := f.asked
	if diffs == nil {
		diffs = f.diffs
	}
	if exists := result.Metadata.Exists; diffs == nil && len(f.locations) == 1 && exists != nil && !*exists {
		diffs = []toolContent{{Path: f.locations[0].Path, NewText: in.Content}}
	}
	changes := []executor.Change{}
	for _, d := range diffs {
		changes = append(changes, changeOf(resolve(cwd, d.Path), d.OldText, d.NewText, f.kind))
	}
	switch {
	case len(changes) == 1 && f.asked == nil && result.Metadata.Diff != "":
		// OpenCode's texts are then only the fragment that it replaced.
		changes[0].Diff = fromHeader(result.Metadata.Diff)
	case len(changes) > 0:
	case f.kind == "move" && len(f.locations) == 2:
		changes = append(changes, executor.Change{Path: resolve(cwd, f.locations[0].Path), Action: "update", MovedTo: resolve(cwd, f.locations[1].Path)})
	default:
		for _, at := range f.locations {
			changes = append(changes, changeOf(resolve(cwd, at.Path), "", "", f.kind))
		}
	}
	return changes
}

// resolve returns a path that the agent named as an absolute one.
func resolve(cwd, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(cwd, path)
}

func changeOf(path, before, after, kind string) executor.Change {
	action, oldName, newName := "update", path, path
	switch {
	case kind == "delete":
		action, newName = "delete", "/dev/null"
	case before == "" && after != "":
		action, oldName = "add", "/dev/null"
	}
	return executor.Change{Path: path, Action: action, Diff: fromHeader(string(diff.Diff(oldName, []byte(before), newName, []byte(after))))}
}

// fromHeader drops what precedes a unified diff's own header.
func fromHeader(text string) string {
	if i := strings.Index("\n"+text, "\n--- "); i >= 0 {
		return text[i:]
	}
	return text
}
