package config

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/knadh/koanf/parsers/json"
	"github.com/knadh/koanf/parsers/toml/v2"
	"github.com/knadh/koanf/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFile = 1 << 20

// errEmpty is an error because an editor that saves in place empties the file first.
var errEmpty = errors.New("the file is empty")

func parsers() map[string]koanf.Parser {
	return map[string]koanf.Parser{".yaml": yamlParser{}, ".yml": yamlParser{}, ".toml": toml.Parser(), ".json": json.Parser()}
}

func parserFor(path string) koanf.Parser { return parsers()[strings.ToLower(filepath.Ext(path))] }

// Locate returns the configuration file, which is empty if there is none, and the executors.d
// folder that goes with it.
func (s Sources) Locate() (file, executorsDir string, err error) {
	env := environment(s.Environ)
	if file = s.Named(); file != "" {
		return file, filepath.Join(filepath.Dir(file), "executors.d"), nil
	}
	dir := env.configDir(runtime.GOOS)
	if dir == "" {
		return "", "", nil
	}
	files, err := configFiles(dir)
	for _, path := range files {
		if !strings.EqualFold(filepath.Base(path), "config"+filepath.Ext(path)) {
			continue
		}
		if file != "" {
			err = fmt.Errorf("both %s and %s exist; keep one", file, path)
		}
		file = path
	}
	return file, filepath.Join(dir, "executors.d"), err
}

// configFiles lists a folder's files of the known formats by name, without editors' hidden ones.
func configFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if dir == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []string
	for _, entry := range entries {
		if name := entry.Name(); parserFor(name) != nil && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files, err
}

func parseFile(path string) (tree, error) {
	parser := parserFor(path)
	if parser == nil {
		return nil, errors.New("the name must end in .yaml, .yml, .toml or .json")
	}
	text, err := readText(path)
	if errors.Is(err, errEmpty) {
		return nil, fmt.Errorf("%w; write a setting or a comment in it, or delete it", err)
	} else if err != nil {
		return nil, err
	}
	values, err := parser.Unmarshal(text)
	_, isYAML := parser.(yamlParser)
	if err != nil && bytes.Contains(text, []byte("\u00a0")) {
		err = fmt.Errorf("%w (the file has no-break spaces, as pasted text may; use plain ones)", err)
	} else if err != nil && isYAML && bytes.Contains(text, []byte("\n\t")) {
		err = fmt.Errorf("%w (YAML is indented with spaces, not tabs)", err)
	}
	return values, withLine(err, text)
}

// ReadSecret returns the secret that a file holds, without the space around it.
func ReadSecret(path string) (string, error) {
	text, err := readText(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return string(bytes.TrimSpace(text)), nil
}

// readText's errors leave out the path.
func readText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFile+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxFile:
		return nil, errors.New("the file is larger than 1 MiB")
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errEmpty
	}
	return text, nil
}

// withLine adds the line to a syntax error, as the YAML parser does by itself.
func withLine(err error, text []byte) error {
	var inTOML interface{ Position() (line, column int) }
	if errors.As(err, &inTOML) {
		line, _ := inTOML.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	if inJSON, ok := errors.AsType[*stdjson.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:inJSON.Offset], []byte("\n")), err)
	}
	return err
}
