package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/testdata/rig/upstream/schema"
)

// A result is the content of result.json.
type result struct {
	Verdict   verdict `json:"verdict"`
	ExitCode  int     `json:"exitCode"`
	Reason    string  `json:"reason"`
	Control   suite   `json:"control"`
	Candidate suite   `json:"candidate"`

	SchemaDiff  []string `json:"schemaDiff"` // lines of the outline, after - or +
	SchemaFault string   `json:"schemaFault,omitempty"`
}

// check judges a release, writes the result to the folder out, and returns the exit code.
func (t tree) check(ctx context.Context, release, out string) (int, error) {
	r := result{Control: suite{Version: manifest.Get().Version}, Candidate: suite{Version: cmp.Or(release, "latest")}, SchemaDiff: []string{}}
	// Should this process be killed, an earlier verdict must not pass for its own.
	if err := r.write(out, inconclusive, "the check did not finish"); err != nil {
		return 0, err
	}
	v, reason := inconclusive, ""
	if err := t.compare(ctx, &r, out); err != nil {
		reason = err.Error()
	} else {
		v, reason = judge(r.Control, r.Candidate)
	}
	err := r.write(out, v, reason)
	fmt.Printf("%s\nThe report, the result and the logs are in %s.\n", r.report(), out)
	return r.ExitCode, err
}

func (t tree) compare(ctx context.Context, r *result, out string) error {
	var version string
	text, err := t.run(ctx, "", "npm", "view", "--json", manifest.Package+"@"+r.Candidate.Version, "version")
	if err != nil || json.Unmarshal(text, &version) != nil {
		return fmt.Errorf("npm did not name one version of Codex for %q: %w", r.Candidate.Version, cmp.Or(err, errors.New("give a version or a tag")))
	}
	r.Candidate.Version = version
	control, err := t.install(ctx, r.Control.Version)
	if err != nil {
		return err
	}
	candidate, err := t.install(ctx, version)
	if err != nil {
		return err
	}
	if diff, err := t.schemaDiff(ctx, candidate.Binary, out); err != nil {
		r.SchemaFault = err.Error()
	} else {
		r.SchemaDiff = append(r.SchemaDiff, diff...)
	}
	if r.Control = t.test(ctx, r.Control.Version, control.Binary); r.Control.trouble() == "" {
		r.Candidate = t.test(ctx, version, candidate.Binary)
	}
	return nil
}

func (t tree) schemaDiff(ctx context.Context, codex, out string) ([]string, error) {
	before, err := os.ReadFile(filepath.Join(t.dir, schema.OutlineFile))
	if err != nil {
		return nil, err
	}
	after, err := t.outline(ctx, codex, filepath.Join(out, "candidate-outline.txt"))
	if err != nil {
		return nil, err
	}
	return diff(string(before), after.String()), nil
}

// diff returns the lines that only one of two outlines has, in the order of their paths.
func diff(before, after string) (lines []string) {
	only := func(sign, text, other string) {
		for line := range strings.Lines(text) {
			if !strings.Contains("\n"+other, "\n"+line) {
				lines = append(lines, sign+strings.TrimSpace(line))
			}
		}
	}
	only("-", before, after)
	only("+", after, before)
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(strings.Fields(a[1:])[0], strings.Fields(b[1:])[0]) })
	return lines
}

func (r *result) write(out string, v verdict, reason string) error {
	r.Verdict, r.ExitCode, r.Reason = v, exitCodes[v], reason
	text, _ := json.MarshalIndent(r, "", "  ") // It always encodes.
	err := os.MkdirAll(out, 0o755)
	for name, content := range map[string]string{
		"result.json": string(text) + "\n", "report.md": r.report(), "control.log": r.Control.log, "candidate.log": r.Candidate.log,
	} {
		err = cmp.Or(err, os.WriteFile(filepath.Join(out, name), []byte(content), 0o644))
	}
	return err
}

func (r *result) report() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# Codex %s: %s\n\nReason: %s\n\n", r.Candidate.Version, r.Verdict, r.Reason)
	text.WriteString("| Run | Codex | Passed | Failed | Skipped | Unfinished |\n|---|---|---|---|---|---|\n")
	row := func(name string, s suite) {
		fmt.Fprintf(&text, "| %s | %s | %d | %d | %d | %d |\n", name, s.Version,
			len(s.with("pass")), len(s.with("fail")), len(s.with("skip")), len(s.with("run")))
	}
	row("Control", r.Control)
	row("Candidate", r.Candidate)
	text.WriteString("\n## The schema, for information\n\n")
	switch {
	case r.SchemaFault != "":
		fmt.Fprintf(&text, "It could not be read:\n\n```\n%s\n```\n", r.SchemaFault)
	case len(r.SchemaDiff) > 0:
		fmt.Fprintf(&text, "```diff\n%s\n```\n", strings.Join(r.SchemaDiff, "\n"))
	case r.Control.Tests == nil:
		text.WriteString("It was not read.\n")
	default:
		text.WriteString("The part that Pillion uses is unchanged.\n")
	}
	return text.String()
}
