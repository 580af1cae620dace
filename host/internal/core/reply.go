package core

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
)

// readReply reads a message as the reply to r, which follows the requests with the earlier ids.
// Whatever it refuses leaves the request open.
func readReply(r executor.Request, parts []api.Part, earlier []string) (executor.Reply, error) {
	var reply executor.Reply
	var err error
	if data := replyData(parts); data != nil {
		if len(parts) > 1 {
			return reply, api.Errorf(api.Invalid, "a reply is the only part of its message; send the rest in another, with metadata.pillion.steer")
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&reply); err != nil {
			return reply, api.Errorf(api.Invalid, "a reply has an id, and a decision, answers or content: %v", err)
		}
	} else if text, ok := onlyText(parts); !ok {
		return reply, api.Errorf(api.Invalid, `the task waits for a reply to request %s: send text, or the data {"reply": …}; to steer instead, set metadata.pillion.steer`, r.ID)
	} else if reply, err = parseText(r, text, earlier); err != nil {
		return reply, err
	}
	if reply.ID != r.ID {
		return reply, api.Errorf(api.Conflict, "request %.40q is not open; the task now waits on request %s", reply.ID, r.ID)
	}
	return checkReply(r, reply)
}

// isReply reports whether a message is meant as a reply, though no request is open.
func isReply(parts []api.Part, asked []string) bool {
	text, _ := onlyText(parts)
	decision, id := parseDecision(text)
	return replyData(parts) != nil || len(asked) > 0 && decision != "" && (id == "" || slices.Contains(asked, id))
}

func replyData(parts []api.Part) json.RawMessage {
	for _, p := range parts {
		var data struct{ Reply json.RawMessage }
		if json.Unmarshal(p.Data, &data) == nil && data.Reply != nil {
			return data.Reply
		}
	}
	return nil
}

func onlyText(parts []api.Part) (text string, ok bool) {
	var texts []string
	for _, p := range parts {
		if p.Data != nil || p.Bytes != nil || p.URL != "" {
			return "", false
		}
		texts = append(texts, p.Text)
	}
	text = strings.TrimSpace(strings.Join(texts, "\n"))
	return text, text != ""
}

// parseDecision reads a word of decision, perhaps followed by a request's id.
func parseDecision(text string) (_ executor.Decision, id string) {
	words := strings.Fields(strings.ToLower(text))
	if len(words) == 2 {
		id = words[1]
	} else if len(words) != 1 {
		return "", ""
	}
	switch words[0] {
	case "accept", "yes":
		return executor.Accept, id
	case "decline", "no":
		return executor.Decline, id
	}
	return "", ""
}

const lateYes = "this is not the task's first request, so a bare yes could be meant for an earlier one"

func parseText(r executor.Request, text string, earlier []string) (executor.Reply, error) {
	reply := executor.Reply{ID: r.ID}
	decision, id := parseDecision(text)
	switch open := len(r.Questions) > 0 || api.NeedsContent(r); {
	case slices.Contains(earlier, id):
		reply.ID = id // It is late, whatever kind of request is open now.
	case open && (strings.EqualFold(text, "decline") || decision == executor.Decline && id == r.ID):
		reply.Decision = executor.Decline // "no" alone may well be the answer.
	case len(r.Questions) > 0:
		lines := []string{text}
		if len(r.Questions) > 1 {
			lines = slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
		}
		if len(lines) != len(r.Questions) {
			return reply, api.Errorf(api.Invalid, "request %s has %d questions; answer each on a line of its own", r.ID, len(r.Questions))
		}
		reply.Answers = map[string][]string{}
		for i, q := range r.Questions {
			reply.Answers[q.ID] = []string{strings.TrimSpace(lines[i])}
		}
	case open:
		var ticked bool
		if reply.Content, ticked = parseContent(r.Schema, text); ticked && len(earlier) > 0 {
			return reply, api.Errorf(api.Invalid, `%s: read it, and reply "true"`, lateYes)
		}
	case decision == "":
		return reply, api.Errorf(api.Invalid, `request %s is still open: reply "yes %[1]s" or "no %[1]s"; to steer instead, set metadata.pillion.steer`, r.ID)
	case decision == executor.Accept && id == "" && len(earlier) > 0:
		return reply, api.Errorf(api.Invalid, `%s: read it, and reply "yes %s"`, lateYes, r.ID)
	default:
		reply.ID, reply.Decision = cmp.Or(id, r.ID), decision
	}
	return reply, nil
}

// parseContent reads text as a form's content or, if the form has one field, as that field's value.
// It also reports whether a bare yes has ticked a box.
func parseContent(schema json.RawMessage, text string) (_ json.RawMessage, ticked bool) {
	var form struct {
		Properties map[string]struct{ Type any }
	}
	_ = json.Unmarshal(schema, &form)
	if len(form.Properties) != 1 || strings.HasPrefix(text, "{") {
		return []byte(text), false
	}
	content := map[string]any{}
	for name, field := range form.Properties {
		switch decision, id := parseDecision(text); {
		case field.Type == "boolean" && decision != "" && id == "":
			ticked = decision == executor.Accept
			content[name] = ticked
		case field.Type != "string" && json.Valid([]byte(text)):
			content[name] = json.RawMessage(text)
		default:
			content[name] = text
		}
	}
	data, _ := json.Marshal(content)
	return data, ticked
}

// checkReply makes sure that a reply suits its request, and sets its decision.
func checkReply(r executor.Request, reply executor.Reply) (executor.Reply, error) {
	refuse := func(format string, args ...any) (executor.Reply, error) {
		return reply, api.Errorf(api.Invalid, "request %s is still open: "+format, append([]any{r.ID}, args...)...)
	}
	reply.Decision = executor.Decision(strings.ToLower(string(reply.Decision)))
	if reply.Decision == "" && (reply.Answers != nil || reply.Content != nil) {
		reply.Decision = executor.Accept
	}
	switch {
	case reply.Decision == executor.Decline:
		return executor.Reply{ID: r.ID, Decision: executor.Decline}, nil
	case reply.Decision != executor.Accept:
		return refuse("its decision must be accept or decline")
	case reply.Answers != nil && len(r.Questions) == 0:
		return refuse("it has no questions, so it takes no answers")
	case reply.Content != nil && r.Kind != executor.RequestElicitation:
		return refuse("it is no form, so it takes no content")
	case reply.Content != nil || api.NeedsContent(r):
		if reply.Content == nil {
			reply.Content = []byte("{}")
		}
		if err := fits(r.Schema, reply.Content); err != nil {
			return refuse("its content must be a JSON object that fits its schema: %v", err)
		}
	}
	for _, q := range r.Questions {
		if len(reply.Answers[q.ID]) == 0 {
			return refuse("answers has nothing for the question %q", q.ID)
		}
	}
	if len(reply.Answers) > len(r.Questions) {
		return refuse("answers names a question that was not asked")
	}
	return reply, nil
}
