package acp

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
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
// logged in. It never makes a login where there was none.
func (o overlay) keepLogin(private string) error {
	if o.login == "" {
		return nil
	}
	// The agent may put anything there at any time: a root follows no link that leads out, and
	// this open waits for no pipe.
	root, err := os.OpenRoot(private)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(path.Join(overlayDir, o.login), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil // It is still the link.
	}
	defer file.Close()
	real := filepath.Join(o.source, o.login)
	renewed, err := file.Stat()
	old, missing := os.Stat(real)
	if err != nil || missing != nil || !renewed.Mode().IsRegular() || old.ModTime().After(renewed.ModTime()) {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(file, 1<<20))
	if err != nil || !json.Valid(data) { // It may be half written.
		return err
	}
	return os.WriteFile(real, data, 0o600)
}
