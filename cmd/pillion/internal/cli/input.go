package cli

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/host/api"
)

// maxInput bounds piped input and each attachment. The host's own limit may be lower.
const maxInput = 32 << 20

// input returns the prompt, with any piped text after it, and then the attachments.
func (r *runner) input(prompt string) (parts []api.Part, err error) {
	for _, path := range r.attach {
		part, err := attachment(path)
		if err != nil {
			return nil, fmt.Errorf("--attach: %w", err)
		}
		parts = append(parts, part)
	}
	piped, err := r.piped()
	if err != nil {
		return nil, err
	}
	if prompt == "-" {
		prompt = ""
	}
	if prompt != "" && piped != "" {
		prompt += "\n\n"
	}
	switch prompt += piped; {
	case !utf8.ValidString(prompt):
		return nil, errors.New("the prompt is not UTF-8 text; send a file with --attach")
	case strings.TrimSpace(prompt) != "":
		return append([]api.Part{{Text: prompt}}, parts...), nil
	case len(parts) == 0:
		return nil, errors.New(`there is no prompt; give one, as in pillion run "What does this project do?", or pipe it in`)
	}
	return parts, nil
}

// piped returns standard input without its last line ends, unless that is a terminal.
func (a *app) piped() (string, error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return "", nil
	}
	hint := time.AfterFunc(3*time.Second, func() {
		a.err.Say(display.Dim, "Waiting for standard input to end. If there is none, add < %s", os.DevNull)
	})
	defer hint.Stop()
	data, err := readAll("standard input", transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)))
	return strings.TrimRight(string(data), "\r\n"), err
}

func attachment(path string) (api.Part, error) {
	f, err := os.Open(path)
	if err != nil {
		return api.Part{}, err
	}
	defer f.Close()
	data, err := readAll(path, f)
	if err == nil && len(data) == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	// The content decides, since a name misleads: to most systems, x.ts is a video.
	mediaType, _, _ := mime.ParseMediaType(http.DetectContentType(data))
	return api.Part{Bytes: data, Name: filepath.Base(path), MediaType: mediaType}, err
}

func readAll(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxInput+1))
	if len(data) > maxInput {
		return nil, fmt.Errorf("%s is larger than %d MiB; name the file in the prompt, and let the agent read it", name, maxInput>>20)
	}
	return data, err
}
