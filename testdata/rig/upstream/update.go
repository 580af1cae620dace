package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/testdata/rig/upstream/schema"
)

const manifestFile = "plugins/codex/manifest/manifest.json"

// update moves the baseline in a copy of the repository, and takes it over once the tests pass there.
func (t tree) update(ctx context.Context, version string) error {
	if semver.Canonical("v"+version) != "v"+version {
		return fmt.Errorf("%q is not an exact version; run: make codex-update VERSION=%s", version, manifest.Get().Version)
	}
	in, err := t.install(ctx, version)
	if err != nil {
		return err
	}
	m := manifest.Get()
	m.Version, m.Integrity = version, in.Integrity
	err = t.staged(ctx, func(stage tree) error {
		if err := stage.pin(ctx, m, in.Binary); err != nil {
			return err
		}
		if s := stage.test(ctx, version, ""); s.trouble() != "" {
			fmt.Print(s.log)
			return errors.New(s.trouble())
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the baseline stays at %s: %w", manifest.Get().Version, err)
	}
	fmt.Printf("The baseline is now Codex %s. Run make test, then commit %s and %s.\n", version, manifestFile, schema.OutlineFile)
	return nil
}

// redraw brings the outline and its digest in line with what the plugin now uses.
func (t tree) redraw(ctx context.Context) error {
	return t.staged(ctx, func(stage tree) error { return stage.pin(ctx, manifest.Get(), "") })
}

// pin writes the outline of a Codex, and the manifest with its digest.
func (t tree) pin(ctx context.Context, m manifest.Manifest, codex string) error {
	outline, err := t.outline(ctx, codex, filepath.Join(t.dir, schema.OutlineFile))
	if err != nil {
		return err
	}
	m.SchemaDigest = outline.Digest()
	text, _ := json.MarshalIndent(m, "", "  ") // It always encodes.
	return os.WriteFile(filepath.Join(t.dir, manifestFile), append(text, '\n'), 0o644)
}

// staged lets work change the baseline in a copy of the tree, and adopts it if work succeeds.
func (t tree) staged(ctx context.Context, work func(tree) error) error {
	dir, err := os.MkdirTemp("", "pillion-stage-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	files, err := t.run(ctx, "", "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(files), "\x00"), "\x00") {
		// Git still lists a file whose deletion is not staged.
		if err := copyFile(filepath.Join(t.dir, name), filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	cache, err := filepath.Abs(filepath.Join(t.dir, ".cache"))
	if err = errors.Join(err, os.MkdirAll(cache, 0o755), os.Symlink(cache, filepath.Join(dir, ".cache"))); err != nil {
		return err
	}
	if err := work(tree{dir, t.deadline}); err != nil {
		return err
	}
	return adopt(dir, t.dir, schema.OutlineFile, manifestFile)
}

// adopt replaces files in one folder with those in another. All are written before any is put in
// place, so that a full disk or a folder that cannot be written changes nothing.
func adopt(from, to string, names ...string) error {
	for _, name := range names {
		next := filepath.Join(to, name) + ".new"
		defer os.Remove(next)
		if err := copyFile(filepath.Join(from, name), next); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := os.Rename(filepath.Join(to, name)+".new", filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, data, 0o644))
}
