package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"

	"github.com/go-viper/mapstructure/v2"
	"github.com/knadh/koanf/v2"

	"github.com/pillion-dev/pillion/sandbox"
)

// Sources say where a configuration comes from. Each overrides the one before: the file,
// executors.d beside it, the PILLION_* variables, the flags.
type Sources struct {
	File    string   // empty means PILLION_CONFIG, else config.* in the user's configuration folder
	Environ []string // as from os.Environ
	Flags   Flags
	Dir     string // where a relative path in a variable or in Flags starts; empty means the working directory

	// DefaultExecutor is the bundled plugin to offer when the file lists no executors.
	DefaultExecutor string
}

// Flags are the settings that a command line can make. An empty one makes none.
type Flags struct {
	Listen     string
	StateDir   string
	LogLevel   string
	Workspaces []string
}

// Load reads a configuration and resolves it. Unless they are set, StateDir is the platform's usual
// place, and the workspace is the working directory if that does not hold the home folder.
func Load(s Sources) (Config, error) { return newLoader(s).load() }

// delimiter is koanf's. It is no dot, because ids and settings hold dots.
const delimiter = "::"

type loader struct {
	Sources
	problems
	env     environment
	values  *koanf.Koanf
	origins map[string]string         // by key, the layer that set it last
	sources map[string]Source         // by executor
	files   []string                  // those that it read, or tried to
	omit    struct{ file, id string } // an entry to load without
}

func newLoader(s Sources) *loader {
	return &loader{Sources: s, env: s.Environ, values: koanf.New(delimiter), origins: map[string]string{}, sources: map[string]Source{}}
}

// StateDir returns the folder that Load would, whatever else is wrong with the configuration: a
// host goes on running when its file is broken, and its clients must still find it.
func (s Sources) StateDir() (string, error) {
	l := newLoader(s)
	file, _, err := l.Locate()
	if file != "" {
		l.file(file, false)
	}
	l.variables()
	l.flags()
	dir := cmp.Or(l.values.String("state_dir"), l.env.stateDir(runtime.GOOS))
	if dir == "" {
		return "", &Error{Key: "state_dir", Problem: noHome}
	}
	return dir, err
}

const noHome = "there is no home folder to keep it in; set it, or HOME"

// Named returns the file that the user chose, if any.
func (s Sources) Named() string {
	env := environment(s.Environ)
	return env.abs("", cmp.Or(s.File, env.get(configVariable)))
}

func (l *loader) load() (Config, error) {
	file, dropIns, err := l.Locate()
	if err != nil {
		return Config{}, err
	}
	if file != "" {
		l.file(file, false)
	}
	if !l.values.Exists("executors") && l.DefaultExecutor != "" {
		l.merge(layer{loader: l}, tree{"executors": map[string]any{l.DefaultExecutor: nil}})
	}
	files, err := configFiles(dropIns)
	if err != nil {
		return Config{}, err
	}
	for _, path := range files {
		l.file(path, true)
	}
	configured := l.values.MapKeys("executors")
	l.variables()
	l.flags()
	if len(l.problems) > 0 {
		return Config{}, errors.Join(l.errors()...)
	}

	var c Config
	decoder := &mapstructure.DecoderConfig{DecodeHook: settingsToJSON, Result: &c}
	if err := l.values.UnmarshalWithConf("", &c, koanf.UnmarshalConf{DecoderConfig: decoder}); err != nil {
		return Config{}, err
	}
	l.complete(&c, configured)
	// The usual folders belong to the user's command line even when this host has others.
	c.Private = append([]string{dropIns, l.env.configDir(runtime.GOOS), l.env.stateDir(runtime.GOOS)}, l.files...)
	c, found := c.resolve(l.env)
	for _, cred := range sorted(c.Credentials) {
		if cred.SecretFile != "" {
			l.files = append(l.files, cred.SecretFile)
		}
	}
	if l.problems = append(l.problems, found...); len(l.problems) == 0 {
		return c, nil
	}
	for _, problem := range l.problems {
		problem.Where = l.origins[problem.Key]
	}
	return Config{}, errors.Join(l.errors()...)
}

func (l *loader) file(path string, dropIn bool) {
	l.files = append(l.files, path)
	from := layer{loader: l, where: path, dir: filepath.Dir(path)}
	values, err := parseFile(path)
	if err != nil {
		from.refuse("", err.Error())
		return
	}
	for key := range sorted(values) {
		if dropIn && key != "executors" {
			from.refuse(key, `a file in executors.d holds just "executors", with each executor under its id`)
			return
		}
	}
	if executors, ok := values["executors"].(map[string]any); ok && path == l.omit.file {
		delete(executors, l.omit.id)
	}
	l.merge(from, values)
}

func (l *loader) flags() {
	set := func(flag string, values tree) { l.merge(layer{loader: l, where: flag}, values) }
	if l.Flags.Listen != "" {
		set("--listen", tree{"listen": l.Flags.Listen})
	}
	if l.Flags.StateDir != "" {
		set("--state-dir", tree{"state_dir": l.Flags.StateDir})
	}
	if l.Flags.LogLevel != "" {
		set("--log-level", tree{"log": map[string]any{"level": l.Flags.LogLevel}})
	}
	var workspaces []any
	for _, dir := range l.Flags.Workspaces {
		workspaces = append(workspaces, dir)
	}
	if workspaces != nil {
		set("--workspace", tree{"workspaces": workspaces})
	}
}

func (l *loader) merge(from layer, values tree) {
	checked, _ := from.conform("", map[string]any(values), reflect.TypeFor[Config](), "").(map[string]any)
	if err := l.values.Load(tree(checked), nil); err != nil {
		from.refuse("", err.Error())
	}
	executors, _ := checked["executors"].(map[string]any)
	for id, entry := range executors {
		entry, _ := entry.(map[string]any)
		settings, _ := entry["settings"].(map[string]any)
		source := l.sources[id]
		if from.dir != "" && (source.File == "" || settings != nil && source.Overrides == nil) {
			source.File, source.Dir = from.where, from.dir
		}
		for key := range settings {
			if source.Overrides == nil {
				source.Overrides = map[string]string{}
			}
			source.Overrides[key] = from.where
		}
		l.sources[id] = source
	}
}

// complete fills in what only a loader knows. configured are the executors that no variable added.
func (l *loader) complete(c *Config, configured []string) {
	cwd, _ := os.Getwd()
	if c.StateDir = cmp.Or(c.StateDir, l.env.stateDir(runtime.GOOS)); c.StateDir == "" {
		l.add("state_dir", noHome)
	}
	if dir := sandbox.FollowLinks(cwd); !l.values.Exists("workspaces") && filepath.Dir(dir) != dir &&
		!sandbox.Contains(dir, sandbox.FollowLinks(l.env.home())) && !sandbox.Contains(sandbox.FollowLinks(c.StateDir), dir) {
		c.Workspaces = []string{dir}
	}
	if _, ok := c.Executors[l.DefaultExecutor]; ok {
		c.DefaultExecutor = cmp.Or(c.DefaultExecutor, l.DefaultExecutor)
	}
	for id, e := range sorted(c.Executors) {
		if e.Plugin == "" && !slices.Contains(configured, id) && id != l.DefaultExecutor {
			l.add("executors."+id, "there is no such executor among %q; to add one, also set %sEXECUTORS__%s__PLUGIN", configured, prefix, fold(id))
		}
		e.Source = l.sources[id]
		e.Source.Dir = cmp.Or(e.Source.Dir, l.Dir, cwd)
		maps.DeleteFunc(e.Source.Overrides, func(_, where string) bool { return where == e.Source.File })
		if len(e.Source.Overrides) == 0 {
			e.Source.Overrides = nil
		}
		c.Executors[id] = e
	}
	for id, cred := range sorted(c.Credentials) {
		if cred.Secret != "" && cred.SecretFile+cred.SecretEnv != "" {
			l.add("credentials."+id, oneSecret)
		}
	}
}

func settingsToJSON(_, to reflect.Type, value any) (any, error) {
	if !isSettings(to) {
		return value, nil
	}
	data, err := json.Marshal(value)
	return json.RawMessage(data), err
}
