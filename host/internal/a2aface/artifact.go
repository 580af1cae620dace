package a2aface

import (
	"iter"
	"strconv"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// artifact returns the fullest form of an item that fits, or nil if not even a link does.
func (s *sheet) artifact(item api.Item) *a2a.Artifact {
	for parts := range s.forms(item) {
		if s.fits(weigh(parts)) {
			return artifactOf(item, parts...)
		}
	}
	return nil
}

// fits lets what is as small as a link use the room for links.
func (s *sheet) fits(weight int) bool {
	return s.content.take(weight) || weight <= linkWeight && s.links.take(weight)
}

// forms yields an item whole, then with a link for its text, then as little more than a link.
func (s *sheet) forms(item api.Item) iter.Seq[a2a.ContentParts] {
	return func(yield func(a2a.ContentParts) bool) {
		id := string(s.TaskID)
		if item.Kind == executor.KindAnswer {
			questions := s.questions(item)
			text := s.link(api.TextPath(id, item.ID)+"?length="+strconv.Itoa(len(item.Text)), textType)
			_ = yield(append(a2a.ContentParts{a2a.NewTextPart(item.Text)}, questions...)) &&
				yield(append(a2a.ContentParts{text}, questions...)) &&
				yield(a2a.ContentParts{text})
			return
		}
		data := func(detail executor.Detail, text string) a2a.ContentParts {
			part := item
			part.Detail, part.Text = detail, text
			return a2a.ContentParts{a2a.NewDataPart(plain[object](part))}
		}
		whole, text := data(item.Detail, item.Text), s.link(api.TextPath(id, item.ID), textType)
		if item.Size > len(item.Text) {
			whole = append(whole, text)
		}
		_ = yield(whole) &&
			yield(append(data(item.Detail, ""), text)) &&
			yield(append(data(nil, ""), s.link(api.ItemPath(id, item.ID), jsonType)))
	}
}

// questions returns the data part of an answer that asks some.
func (s *sheet) questions(item api.Item) a2a.ContentParts {
	if answer, _ := item.Detail.(executor.Answer); len(answer.Questions) > 0 && !s.textOnly {
		return a2a.ContentParts{a2a.NewDataPart(plain[object](answer))}
	}
	return nil
}

func artifactOf(item api.Item, parts ...*a2a.Part) *a2a.Artifact {
	return &a2a.Artifact{ID: a2a.ArtifactID(strconv.Itoa(item.ID)), Name: string(item.Kind), Parts: parts}
}
