package display

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"
)

// An Output is standard output or standard error.
type Output struct {
	io.Writer
	Terminal bool
	Color    bool
	Width    int // in columns; zero if unknown

	clips bool
}

// To returns the Output that writes to f.
func To(f *os.File) Output {
	terminal := term.IsTerminal(int(f.Fd()))
	color := terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableColor(f)
	width, _, _ := term.GetSize(int(f.Fd()))
	return Output{Writer: f, Terminal: terminal, Color: color, Width: width}
}

// A Style is how text looks where there is color.
type Style string

// The values of Style.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Paint returns text, cleaned and in that style.
func (o Output) Paint(style Style, text string) string {
	if text = Clean(text); !o.Color || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Say writes one line, cleaned and in that style.
func (o Output) Say(style Style, format string, args ...any) {
	fmt.Fprintln(o, o.Paint(style, fmt.Sprintf(format, args...)))
}

// Clipping returns an Output whose tables are cut off at the edge of the terminal.
func (o Output) Clipping() Output {
	o.clips = o.Width > 0
	return o
}

// Table writes rows in columns. A header, unless empty, holds their names with spaces between.
func (o Output) Table(header string, rows [][]string) {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	if header != "" {
		fmt.Fprintln(w, strings.ReplaceAll(header, " ", "\t"))
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Line(cell, 1000)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush()
	style := Plain
	if header != "" {
		style = Bold
	}
	for line := range strings.Lines(b.String()) {
		if line = strings.TrimRight(line, " \n"); o.clips {
			line = clip(line, o.Width)
		}
		o.Say(style, "%s", line)
		style = Plain
	}
}
