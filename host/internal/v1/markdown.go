package v1

import (
	"context"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"github.com/pillion-dev/pillion/host/api"
)

// maxMarkdown is the most bytes of one request.
const maxMarkdown = 64 << 10

type markdownTexts struct {
	Texts []string `json:"texts" maxItems:"100" doc:"At most 64 KiB together."`
}

type markdownHTML struct {
	HTML []string `json:"html" doc:"One fragment for each text."`
}

func (f *face) markdownRoute() {
	markdown := newMarkdown()
	route(f, "POST /v1/markdown", "renderMarkdown", "Render Markdown as HTML that runs nothing and loads nothing",
		func(_ context.Context, _ api.Caller, in *struct{ Body markdownTexts }) (markdownHTML, error) {
			out := markdownHTML{HTML: []string{}}
			if size := len(strings.Join(in.Body.Texts, "")); size > maxMarkdown {
				return out, api.Errorf(api.Invalid, "the texts have %d bytes, and the limit is %d; split them between paragraphs", size, maxMarkdown)
			}
			for _, text := range in.Body.Texts {
				out.HTML = append(out.HTML, render(markdown, text))
			}
			return out, nil
		})
}

// render shows a text as it is written if it would cost too much as Markdown.
func render(markdown goldmark.Markdown, text string) string {
	page := boundedPage{room: 1<<10 + maxGrowth*len(text)}
	if tangled(text) || markdown.Convert([]byte(text), &page) != nil {
		return "<pre>" + string(util.EscapeHTML([]byte(text))) + "</pre>\n"
	}
	return string(page.html)
}

// newMarkdown returns GitHub's dialect, less HTML: without the parsers for that, it stays text.
func newMarkdown() goldmark.Markdown {
	without := func(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
		return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(unwanted) })
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
			parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
		)),
		goldmark.WithExtensions(extension.Linkify, extension.Strikethrough, extension.TaskList,
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(links{}, 0))),
	)
}

// links renders links and images alike: as a link if it leads to the web or to mail, else as text.
type links struct{}

func (links) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		r.Register(kind, renderLink)
	}
}

func renderLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var target, label []byte
	switch n := node.(type) {
	case *ast.Link:
		target = n.Destination
	case *ast.Image:
		target = n.Destination
	case *ast.AutoLink:
		target = n.URL(source)
		if n.AutoLinkType == ast.AutoLinkEmail {
			target = slices.Concat([]byte("mailto:"), target)
		}
		label = n.Label(source)
	}
	if label == nil && !node.HasChildren() {
		label = target
	}
	address := util.URLEscape(target, true)
	open, end := `<span title="`+string(util.EscapeHTML(target))+`">`, "</span>"
	if u, err := url.Parse(string(address)); err == nil && (u.Scheme == "mailto" || u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")) {
		open, end = `<a href="`+string(util.EscapeHTML(address))+`" target="_blank" rel="noopener noreferrer">`, "</a>"
	}
	tag := end
	if entering {
		tag = open + string(util.EscapeHTML(label))
	}
	_, err := w.WriteString(tag)
	return ast.WalkContinue, err
}
