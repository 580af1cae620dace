// Package display writes to a terminal, or to a pipe that may lead to one. No control character
// from an agent, a plugin or a host passes it.
package display

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

var colors = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;:]*[mK]") })

// Clean returns text for reading: without colors, and with any other control character made visible.
func Clean(text string) string {
	if strings.Contains(text, "\x1b") {
		text = colors().ReplaceAllString(text, "")
	}
	return reveal(strings.ReplaceAll(text, "\r\n", "\n"), unicode.IsControl)
}

// Exact returns text that is to be approved. It drops nothing, and shows invisible characters too.
func Exact(text string) string {
	return reveal(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}

func reveal(text string, hidden func(rune) bool) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		switch {
		case r == '\n' || r == '\t' || !hidden(r):
			b.WriteRune(r)
		case r < ' ':
			b.WriteRune('␀' + r)
		default:
			fmt.Fprintf(&b, "<%U>", r)
		}
	}
	return b.String()
}

// Line returns text as one clean line of at most that many characters.
func Line(text string, most int) string {
	return clip(strings.Join(strings.Fields(Clean(text)), " "), most)
}

func clip(line string, most int) string {
	if runes := []rune(line); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return line
}

// JSON writes a value for programs. It loses nothing, and escapes every control character.
func JSON(w io.Writer, value any) error {
	var text, safe bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range text.String() {
		if r != '\n' && unicode.IsControl(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := safe.WriteTo(w)
	return err
}
