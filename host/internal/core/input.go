package core

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // Each of fleet.ImageTypes needs its decoder.
	_ "image/jpeg"
	_ "image/png"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	_ "golang.org/x/image/webp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/internal/fleet"
	"github.com/pillion-dev/pillion/host/internal/journal"
)

// maxPixels bounds the decoding of one message's images.
const maxPixels = 64 << 20

// An intake reads the parts of one message.
type intake struct {
	core   *Core
	who    api.Caller
	model  catalog.Model
	bytes  int64 // that its files may still take
	pixels int64
}

// readInput turns a message's parts into text, data and images, or refuses the first that is none.
func (c *Core) readInput(who api.Caller, e catalog.Executor, turn api.Turn, parts []api.Part) ([]executor.Part, error) {
	in := intake{core: c, who: who, model: catalog.Model{ID: e.ID}, bytes: c.Config().Limits.BodyBytes, pixels: maxPixels}
	if model, err := e.Model(turn.Model); err == nil {
		in.model = model
	}
	var input []executor.Part
	characters := 0
	for i, p := range parts {
		part, err := in.read(p)
		if err != nil {
			name := fmt.Sprint("part ", i+1)
			if label := cmp.Or(part.Name, p.Name, p.MediaType); label != "" {
				name += fmt.Sprintf(" (%.120s)", label)
			}
			return nil, api.Errorf(api.UnsupportedContent, "%s: %v", name, err)
		}
		if part.Image == nil {
			characters += utf8.RuneCountInString(part.String())
		}
		if strings.TrimSpace(part.Text) != "" || part.Data != nil || part.Image != nil || part.Name != "" {
			input = append(input, part)
		}
	}
	switch {
	case len(input) == 0:
		return nil, api.Errorf(api.Invalid, "the message is empty; give it some text")
	case e.TextLimit > 0 && characters > e.TextLimit:
		return nil, api.Errorf(api.Invalid, "the message has %d characters and %s takes %d; put long text in a file in the workspace and mention its path", characters, e.ID, e.TextLimit)
	}
	return input, nil
}

func (in *intake) read(p api.Part) (_ executor.Part, err error) {
	switch {
	case p.Data != nil:
		return executor.Part{Data: p.Data, Name: p.Name}, nil
	case p.File != 0:
		return executor.Part{}, errors.New("it only refers to a file of an earlier task; send the content")
	case p.URL != "":
		if p, err = in.open(p); err != nil {
			return executor.Part{Name: p.Name}, err
		}
	case p.Bytes == nil && !mayBeText(p.MediaType):
		return executor.Part{}, fmt.Errorf("text cannot have the type %.80s; use text/plain", p.MediaType)
	case p.Bytes == nil:
		return executor.Part{Text: p.Text, Name: p.Name}, nil
	}

	part := executor.Part{Name: p.Name}
	sniffed := http.DetectContentType(p.Bytes)
	if slices.Contains(fleet.ImageTypes, sniffed) || slices.Contains(fleet.ImageTypes, strings.ToLower(p.MediaType)) {
		part.Image, part.MediaType = p.Bytes, sniffed
		return part, in.checkImage(p.Bytes, sniffed)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), p.Bytes)
	if !mayBeText(p.MediaType) || sniffed == "application/pdf" || err != nil || bytes.IndexByte(text, 0) >= 0 {
		return part, fmt.Errorf("it is %.80s, which cannot be read as UTF-8 text; send text, JSON, or a PNG, JPEG, GIF or WebP image", cmp.Or(p.MediaType, sniffed))
	}
	part.Text = string(text)
	return part, nil
}

// mayBeText lets through the types that systems give to source files, and leaves the rest to the bytes.
func mayBeText(mediaType string) bool {
	kind, _, _ := mime.ParseMediaType(mediaType)
	return mediaType == "" || strings.HasPrefix(kind, "text/") || slices.ContainsFunc(
		[]string{"json", "xml", "yaml", "toml", "script", "sql", "/x-sh", "php", "ruby", "perl", "python", "/x-tex", "/octet-stream", "/mp2t", "/vnd.ms-excel"},
		func(suffix string) bool { return strings.HasSuffix(kind, suffix) })
}

// checkImage decodes all of an image, because agents replace a corrupt one silently.
func (in *intake) checkImage(data []byte, mediaType string) error {
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err == nil {
		if !slices.Contains(in.model.InputModes, mediaType) && !slices.Contains(in.model.InputModes, "image/*") {
			return fmt.Errorf("%s does not take %s; pick a model whose inputModes list it", in.model.ID, mediaType)
		}
		if in.pixels -= int64(size.Width) * int64(size.Height); in.pixels < 0 {
			return fmt.Errorf("a message's images may have %d megapixels together; scale it down", maxPixels>>20)
		}
		in.core.decoding.Lock()
		_, _, err = image.Decode(bytes.NewReader(data))
		in.core.decoding.Unlock()
	}
	if err != nil {
		return fmt.Errorf("the image is corrupt (%w); save it again as PNG or JPEG", err)
	}
	return nil
}

// open replaces a part's URL by its content. Nothing is ever fetched.
func (in *intake) open(p api.Part) (_ api.Part, err error) {
	switch strings.ToLower(journal.Cut(p.URL, len("data:"))) {
	case "data:":
		return unpack(p)
	case "file:":
		u, err := url.Parse(p.URL)
		if err != nil || u.Host != "" && u.Host != "localhost" || u.Path == "" {
			return p, fmt.Errorf("%.200q is no local file; write file:///absolute/path", p.URL)
		}
		path := filepath.FromSlash(u.Path)
		if filepath.VolumeName(path[1:]) != "" {
			path = path[1:] // as in /C:/Users
		}
		p.Name = cmp.Or(p.Name, path)
		p.Bytes, err = in.readFile(path)
		return p, err
	default:
		return p, fmt.Errorf("the host fetches no URL, so not %.200q; send the bytes, a data: URL, or a file: URL inside the workspace", p.URL)
	}
}

// unpack replaces a part's data: URL by its content.
func unpack(p api.Part) (api.Part, error) {
	header, body, _ := strings.Cut(p.URL[len("data:"):], ",")
	mediaType, encoded := strings.CutSuffix(header, ";base64")
	p.URL, p.MediaType = "", cmp.Or(p.MediaType, strings.Clone(mediaType)) // A clone lets go of the URL.
	body, err := url.PathUnescape(body)
	if p.Bytes = []byte(body); encoded && err == nil {
		p.Bytes, err = base64.StdEncoding.DecodeString(body)
	}
	if err != nil {
		return p, fmt.Errorf("its data: URL is malformed: %w", err)
	}
	return p, nil
}

// unpackLarge turns long data: URLs into bytes, which a task's history keeps as files. It leaves a
// malformed one for readInput to refuse.
func unpackLarge(parts []api.Part) []api.Part {
	parts = slices.Clone(parts)
	for i, p := range parts {
		if len(p.URL) > api.InlineLimit && strings.EqualFold(p.URL[:len("data:")], "data:") {
			if p, err := unpack(p); err == nil {
				parts[i] = p
			}
		}
	}
	return parts
}

func (in *intake) readFile(path string) ([]byte, error) {
	resolved, err := in.core.reach(in.who, path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Lstat(resolved); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f, err := openExactly(resolved)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, in.bytes+1))
	if in.bytes -= int64(len(data)); in.bytes < 0 {
		return nil, fmt.Errorf("a message's files may take %d bytes together (limits.body_bytes); mention its path instead", in.core.Config().Limits.BodyBytes)
	}
	return data, err
}
