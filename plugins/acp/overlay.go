package acp

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// An overlay stands in for a folder that mixes an agent's configuration with files that it must
// write. It is a private folder of links to the real entries: the agent reads them all, can add and
// replace entries for itself, and changes the real ones only where its confinement allows.
//
// Names are relative to source, with slashes. The zero overlay is none.
type overlay struct {
	variable string   // tells the agent where the folder is
	source   string   // the real folder
	open     []string // subfolders that are overlaid in turn, parents first
	omit     []string // entries that the agent makes anew
	copied   string   // a file, anywhere, of which the overlay gets a copy
	login    string   // holds tokens that the agent renews, which voids the old ones
}

func (o overlay) build(dir string) error {
	for _, sub := range append([]string{"."}, o.open...) {
		if err := os.Mkdir(filepath.Join(dir, sub), 0o700); err != nil {
			return err
		}
		entries, err := os.ReadDir(filepath.Join(o.source, sub))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			name := path.Join(sub, entry.Name())
			if slices.Contains(o.open, name) || slices.Contains(o.omit, name) {
				continue
			}
			if err := os.Symlink(filepath.Join(o.source, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	if data, err := os.ReadFile(o.copied); err == nil {
		return os.WriteFile(filepath.Join(dir, filepath.Base(o.copied)), data, 0o600)
	}
	return nil
}

// keepLogin saves tokens that the agent renewed by replacing their link, so that the user stays
// logged in. The agent must have ended. It never makes a login where there was none.
func (o overlay) keepLogin(private *os.Root, dir string) error {
	if o.login == "" {
		return nil
	}
	name, real := path.Join(dir, o.login), filepath.Join(o.source, o.login)
	renewed, err := private.Lstat(name)
	old, missing := os.Stat(real)
	if err != nil || missing != nil || !renewed.Mode().IsRegular() || renewed.Size() > 1<<20 || old.ModTime().After(renewed.ModTime()) {
		return nil
	}
	data, err := private.ReadFile(name)
	if err != nil {
		return err
	}
	return os.WriteFile(real, data, 0o600)
}
