package config_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/testdata/rig"
)

type report struct {
	config.Config
	err error
}

// watch returns a function that waits for the next report after the first.
func watch(t *testing.T, s config.Sources) (next func() report) {
	ctx, cancel := context.WithCancel(context.Background())
	reports, ended := make(chan report, 100), make(chan error)
	go func() { ended <- config.Watch(ctx, s, func(c config.Config, err error) { reports <- report{c, err} }) }()
	t.Cleanup(func() {
		cancel()
		rig.Check(t, <-ended)
	})
	next = func() report { return rig.Receive(t, "a change", reports) }
	rig.Check(t, next().err)
	return next
}

func named(t *testing.T, r report, want string) {
	t.Helper()
	rig.Check(t, r.err)
	same(t, "card.name", r.Card.Name, want)
}

func TestWatchFollowsEditors(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	const name = ".config/pillion/config.yaml"
	file := h.write(t, name, "card: {name: first}")
	next := watch(t, h.sources(""))

	rig.Check(t, os.Rename(h.write(t, name+".tmp", "card: {name: renamed}"), file))
	named(t, next(), "renamed")

	h.write(t, name, "card: {name: renamed} # no change")
	rig.Check(t, os.Rename(file, file+"~"))
	time.Sleep(20 * time.Millisecond)
	h.write(t, name, "card: {name: back}")
	named(t, next(), "back")

	// However long a save takes, its first half is never taken for the defaults.
	h.write(t, name, "")
	mentions(t, next().err, "the file is empty")
	h.write(t, name, "card: {name: ")
	mentions(t, next().err, file)
	rig.Check(t, os.RemoveAll(h.path(".config")))
	mentions(t, next().err, "no such file")
	h.write(t, name, "card: {name: whole}")
	named(t, next(), "whole")
}

func TestWatchSeesFilesThatComeLater(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	next := watch(t, h.sources(""))
	dropIn := h.write(t, ".config/pillion/executors.d/a.yaml", "executors: {a: {}}")
	same(t, "executors", len(next().Executors), 2)
	rig.Check(t, os.Remove(dropIn))
	same(t, "executors", len(next().Executors), 1)
	h.write(t, ".config/pillion/config.toml", "card.name = 'new'")
	named(t, next(), "new")
}

func TestWatchFollowsLinksAndSecrets(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	const credential = "\ncredentials: {a: {secret_file: ~/secrets/a}}"
	h.write(t, "secrets/a", "one")
	h.write(t, "v1/c.yaml", "card: {name: v1}"+credential)
	h.write(t, "v2/c.yaml", "card: {name: v2}"+credential)
	rig.Check(t, os.Symlink("v1", h.path("current")))
	rig.Check(t, os.Symlink("../current/c.yaml", h.path("app/c.yaml")))
	next := watch(t, h.sources(h.path("app/c.yaml")))

	h.write(t, "v1/c.yaml", "card: {name: edited}"+credential)
	named(t, next(), "edited")
	rig.Check(t, os.Symlink("v2", h.path("next")))
	rig.Check(t, os.Rename(h.path("next"), h.path("current")))
	named(t, next(), "v2")
	h.write(t, "secrets/a", "two")
	same(t, "the secret", next().Credentials["a"].Secret, "two")
}
