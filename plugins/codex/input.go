package codex

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/executor"
)

// input turns a message into Codex's form.
func (s *server) input(ctx context.Context, cwd string, parts []executor.Part) ([]userInput, error) {
	input := make([]userInput, len(parts))
	for i, p := range parts {
		var ref reference
		_ = json.Unmarshal(p.Data, &ref) // Any other data is for the model to read.
		switch {
		case p.Image != nil:
			input[i] = userInput{Type: "image", URL: "data:" + p.MediaType + ";base64," + base64.StdEncoding.EncodeToString(p.Image)}
		case p.Name == "" && (ref.Type == "skill" || ref.Type == "mention"):
			listed, err := s.lookUp(ctx, cwd, ref)
			if err != nil {
				return nil, err
			}
			input[i] = userInput{Type: listed.Type, Name: listed.Name, Path: listed.Path}
		default:
			input[i] = userInput{Type: "text", Text: new(p.String())}
		}
	}
	return input, nil
}

// lookUp returns the listed extension that ref names. Codex would silently ignore any other, or
// read its path from outside the sandbox.
func (s *server) lookUp(ctx context.Context, cwd string, ref reference) (reference, error) {
	list, operation := s.plugins, "plugins.list"
	if ref.Type == "skill" {
		list, operation = s.skills, "skills.list"
	} else if strings.HasPrefix(ref.Path, appScheme) {
		list, operation = s.apps, "apps.list"
	}
	listed, err := list(ctx, cwd)
	if err != nil {
		return ref, err
	}
	i := slices.IndexFunc(listed, func(e extension) bool { return e.Path == ref.Path && e.Enabled })
	if i < 0 {
		return ref, executor.Errorf(executor.InvalidInput, "Codex lists no enabled %s with the path %.200q", ref.Type, ref.Path).
			WithRemedy("take the part from the result of %s", operation)
	}
	return listed[i].reference, nil
}
