package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pillion-dev/pillion/sandbox"
)

// A dropIn is a file in executors.d.
type dropIn struct {
	path      string
	executors map[string]any
}

// dropInOf returns the last file in executors.d that mentions an executor, or else a new one for it.
func (s Sources) dropInOf(id string) (d dropIn, found bool, err error) {
	_, dir, err := s.Locate()
	if err == nil && dir == "" {
		err = errors.New("there is no home folder to keep executors.d in; name a configuration file")
	}
	files, notListed := configFiles(dir)
	if err := errors.Join(err, notListed, CheckID(id)); err != nil {
		return d, false, err
	}
	d = dropIn{filepath.Join(dir, id+".yaml"), map[string]any{}}
	for _, path := range files {
		values, err := parseFile(path)
		if err != nil {
			return d, false, &Error{Where: path, Problem: err.Error()}
		}
		executors, _ := values["executors"].(map[string]any)
		if _, here := executors[id]; here || !found && path == d.path && executors != nil {
			d, found = dropIn{path, executors}, here
		}
	}
	return d, found, nil
}

// save replaces the file whole, so that a running host never reads part of it.
func (d dropIn) save() error {
	if len(d.executors) == 0 {
		return os.Remove(d.path)
	}
	text, err := parserFor(d.path).Marshal(tree{"executors": d.executors})
	if err != nil {
		return err
	}
	path := sandbox.FollowLinks(d.path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Install records a plugin's path and checksum in executors.d, and returns the file. It keeps the
// executor's other keys, and its settings unless new ones are given.
func (s Sources) Install(id, plugin, sha256 string, settings map[string]any) (file string, err error) {
	d, _, err := s.dropInOf(id)
	if err != nil {
		return "", err
	}
	entry, _ := d.executors[id].(map[string]any)
	if entry == nil {
		entry = map[string]any{}
	}
	entry["plugin"], entry["sha256"], d.executors[id] = plugin, sha256, entry
	if settings != nil {
		entry["settings"] = settings
	}
	return d.path, d.save()
}

// Uninstall takes an executor out of executors.d, and returns the file that held it. It refuses if
// the rest of the configuration depends on that entry.
func (s Sources) Uninstall(id string) (file string, err error) {
	d, found, err := s.dropInOf(id)
	if err != nil {
		return "", err
	}
	c, broken := Load(s)
	if e, configured := c.Executors[id]; !found && configured && e.Source.File != "" {
		return "", fmt.Errorf("%s was not installed, but configured in %s; take it out there", id, e.Source.File)
	} else if !found {
		return "", fmt.Errorf("no executor %q is installed; see pillion plugin list", id)
	}
	if broken == nil {
		without := newLoader(s)
		without.omit.file, without.omit.id = d.path, id
		switch rest, err := without.load(); {
		case err != nil:
			return "", fmt.Errorf("%s is still needed; change this first: %w", id, err)
		case rest.Executors[id].Source.File != "":
			return "", fmt.Errorf("%s is also configured in %s; take it out there first", id, rest.Executors[id].Source.File)
		}
	}
	delete(d.executors, id)
	return d.path, d.save()
}
