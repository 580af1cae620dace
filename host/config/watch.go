package config

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/pillion-dev/pillion/sandbox"
)

const (
	// settle is how long files must rest before they are read.
	settle = 200 * time.Millisecond
	// patience is how long a broken or missing file may be a save in progress.
	patience = time.Second
)

// Watch calls changed with the configuration as it stands, and again whenever its files, secret
// ones included, come to give another one or an error. A configuration file that disappears is an
// error, not a return to the defaults. Watch returns when ctx ends, or if it cannot watch.
func Watch(ctx context.Context, s Sources, changed func(Config, error)) error {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot follow changes to the configuration: %w", err)
	}
	defer notify.Close()
	w := watcher{Sources: s, notify: notify}

	var last *reading
	doubted := false
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case event := <-notify.Events:
			if w.concerns(event) {
				doubted = false
				timer.Reset(settle)
			}
		case <-notify.Errors: // events were lost
			timer.Reset(settle)
		case <-timer.C:
			now := w.read()
			if !doubted && (now.err != nil || last != nil && now.lacks(*last)) {
				doubted = true
				timer.Reset(patience)
				continue
			}
			if last == nil || fmt.Sprint(now.err) != fmt.Sprint(last.err) || !reflect.DeepEqual(now.config, last.config) {
				changed(now.config, now.err)
			}
			last = &now
		}
	}
}

// A reading is the outcome of one load.
type reading struct {
	config Config
	err    error
	files  []string
}

func (r reading) lacks(earlier reading) bool {
	return slices.ContainsFunc(earlier.files, func(file string) bool { return !slices.Contains(r.files, file) })
}

type watcher struct {
	Sources
	notify  *fsnotify.Watcher
	file    string   // the configuration file last seen
	paths   []string // the files, and the links on the way to them
	folders []string // where any new file may count
}

// read loads the configuration. It loads again if that led to more files, which could have changed
// before they were watched.
func (w *watcher) read() reading {
	for {
		s := w.Sources
		file, dropIns, _ := s.Locate()
		if file == "" {
			s.File = w.file
		} else {
			w.file = file
		}
		l := newLoader(s)
		c, err := l.load()
		folders := []string{dropIns}
		if w.Named() == "" {
			folders = append(folders, l.env.configDir(runtime.GOOS))
		}
		if !w.follow(l.files, folders) {
			return reading{c, err, l.files}
		}
	}
}

// follow watches folders, because a watch on a file ends when an editor replaces it. It reports
// whether it began to watch any.
func (w *watcher) follow(files, folders []string) (more bool) {
	w.paths, w.folders = nil, nil
	for _, folder := range folders {
		if folder != "" {
			w.folders = append(w.folders, sandbox.FollowLinks(folder))
			files = append(slices.Clip(files), folder)
		}
	}
	for _, file := range files {
		w.paths = append(w.paths, trail(file, 16)...)
	}
	wanted := slices.Clone(w.folders)
	for _, path := range w.paths {
		// The folder above sees this one being created or replaced.
		dir := filepath.Dir(path)
		for ; !exists(dir) && filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		}
		wanted = append(wanted, dir)
	}
	watched := w.notify.WatchList()
	for _, dir := range watched {
		if !slices.Contains(wanted, dir) {
			_ = w.notify.Remove(dir) // it may be gone already
		}
	}
	for _, dir := range set(wanted) {
		if !slices.Contains(watched, dir) && w.notify.Add(dir) == nil && slices.Contains(w.notify.WatchList(), dir) {
			more = true
		}
	}
	return more
}

func (w *watcher) concerns(event fsnotify.Event) bool {
	return slices.Contains(w.folders, filepath.Dir(event.Name)) && parserFor(event.Name) != nil ||
		slices.ContainsFunc(w.paths, func(path string) bool { return sandbox.Contains(event.Name, path) })
}

// trail returns where a path leads, and each link that it passes, up to that many in a row.
func trail(path string, links int) []string {
	steps := []string{sandbox.FollowLinks(path)}
	for step := path; links > 0 && filepath.Dir(step) != step; step = filepath.Dir(step) {
		if target, err := os.Readlink(step); err == nil {
			dir := sandbox.FollowLinks(filepath.Dir(step))
			steps = append(steps, filepath.Join(dir, filepath.Base(step)))
			steps = append(steps, trail(environment(nil).abs(dir, target), links-1)...)
		}
	}
	return steps
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
