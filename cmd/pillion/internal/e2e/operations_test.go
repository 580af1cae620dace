package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func operationPath(id, name string) string { return "/v1/executors/" + id + "/operations/" + name }

// shortOperation runs an operation of Codex, and decodes its result.
func shortOperation[R any](t *testing.T, a rig.API, name string, call rig.Map) R {
	t.Helper()
	var response struct{ Result R }
	a.Post(t, operationPath(rig.CodexID, name), call, &response)
	return response.Result
}

// longOperation starts an operation of Codex, and returns its task's id.
func longOperation(t *testing.T, a rig.API, name string, call rig.Map) a2a.TaskID {
	t.Helper()
	var response api.OperationResult
	a.Post(t, operationPath(rig.CodexID, name), call, &response)
	if response.Task == nil {
		t.Fatalf("%s returned no task", name)
	}
	return a2a.TaskID(response.Task.ID)
}

func wantOperationRefused(t *testing.T, a rig.API, name string, call rig.Map, status int, words ...string) {
	t.Helper()
	response := a.Do(t, http.MethodPost, operationPath(rig.CodexID, name), call)
	wantSame(t, fmt.Sprintf("the status of %s (%s)", name, response.Body), response.Status, status)
	wantWords(t, string(response.Body), words...)
}

type codexExtension struct {
	Type, Name, Path, Description string
	Enabled                       bool
}

// extensionNamed returns one entry of a list of skills, apps or plugins.
func extensionNamed(t *testing.T, a rig.API, list, name string) codexExtension {
	t.Helper()
	items := shortOperation[struct{ Items []codexExtension }](t, a, list, rig.Map{}).Items
	return wantSole(t, name+" in "+list, slices.DeleteFunc(items, func(e codexExtension) bool { return e.Name != name }))
}

func (e codexExtension) part() rig.Option {
	return rig.With(a2a.NewDataPart(rig.Map{"type": e.Type, "name": e.Name, "path": e.Path}))
}

func writeSkill(t *testing.T, dir, name string) {
	rig.WriteFile(t, filepath.Join(dir, "skills", name, "SKILL.md"), fmt.Sprintf("---\nname: %s\ndescription: About %[1]s.\n---\nThe secret of %[1]s.\n", name))
}

func TestCodexOperations(t *testing.T) {
	t.Parallel()
	const reader, operator = "the-token-of-a-reader-012345678", "the-token-of-an-operator-012345"
	h := rig.NewHost(t, rig.Options{
		Codex: rig.Map{"max_sandbox": "workspace-write", "settings": rig.Map{"exec": true}},
		Config: rig.Map{"credentials": rig.Map{
			"reader": rig.Map{"secret": reader}, "operator": rig.Map{"secret": operator, "may_operate": true, "max_sandbox": "read-only"},
		}},
	})
	writeSkill(t, h.CodexHome, "cornering")
	h.Start(t)
	c := h.Client(t)
	untilListed(t, h.API, rig.CodexID, catalog.Ready)

	alongside(t, "each caller is offered what it may run", func(t *testing.T) {
		const reads = "apps.list plugins.list plugins.read rate_limits.read skills.list"
		const writes = reads + " compact review.start exec.start exec.write exec.resize exec.terminate"
		for a, want := range map[rig.API]string{h.As(reader): reads, h.As(operator): writes, h.API: writes, h.Owner: writes + " login.start login.cancel logout"} {
			var names []string
			for _, o := range listing(t, a, rig.CodexID).Operations {
				names = append(names, o.Name)
				wantSame(t, o.Name+" has its schemas", json.Valid(o.Params) && (o.Long || json.Valid(o.Result)), true)
			}
			wantSame(t, "the operations", fmt.Sprint(slices.Sorted(slices.Values(names))), fmt.Sprint(slices.Sorted(strings.FieldsSeq(want))))
			card, err := a.Client(t).GetExtendedAgentCard(t.Context(), &a2a.GetExtendedAgentCardRequest{})
			rig.Check(t, err)
			text, err := json.Marshal(card)
			rig.Check(t, err)
			for _, o := range listing(t, h.Owner, rig.CodexID).Operations {
				offered := slices.Contains(names, o.Name)
				wantSame(t, o.Name+" is on the extended card", strings.Contains(string(text), `"`+o.Name+`"`), offered)
				if !offered {
					wantOperationRefused(t, a, o.Name, rig.Map{}, http.StatusForbidden)
				}
			}
		}
	})

	alongside(t, "calls are checked", func(t *testing.T) {
		mine := c.Ask(t, "say mine")
		run := rig.Map{"command": []string{"true"}}
		wantOperationRefused(t, h.API, "skills.lst", rig.Map{}, http.StatusNotFound, "skills.list")
		wantOperationRefused(t, h.API, "skills.list", rig.Map{"params": rig.Map{"cwds": []string{"/"}}}, http.StatusBadRequest, "cwds")
		wantOperationRefused(t, h.API, "skills.list", rig.Map{"cwd": rig.Dir(t)}, http.StatusBadRequest, "cwd")
		wantOperationRefused(t, h.API, "plugins.read", rig.Map{}, http.StatusBadRequest, "path")
		wantOperationRefused(t, h.API, "review.start", rig.Map{"params": rig.Map{"target": rig.Map{"type": "everything"}}}, http.StatusBadRequest, "baseBranch")
		wantOperationRefused(t, h.API, "exec.start", rig.Map{"params": rig.Map{"command": "true"}}, http.StatusBadRequest, "command")
		wantOperationRefused(t, h.API, "compact", rig.Map{}, http.StatusBadRequest, "contextId")
		wantOperationRefused(t, h.As(operator), "compact", rig.Map{"contextId": mine.ContextID}, http.StatusNotFound)
		wantOperationRefused(t, h.As(operator), "exec.start", rig.Map{"params": run, "sandbox": "workspace-write"}, http.StatusBadRequest, "read-only")
		wantOperationRefused(t, h.API, "exec.start", rig.Map{"params": run, "cwd": rig.Dir(t)}, http.StatusBadRequest, "cwd")
	})

	alongside(t, "skills", func(t *testing.T) {
		skill := extensionNamed(t, h.As(reader), "skills.list", "cornering")
		wantSame(t, "its description", skill.Description, "About cornering.")
		first := c.Ask(t, "with a skill", skill.part())
		wantWords(t, string(h.Model.Last("with a skill").Body), "The secret of cornering.")

		skill.Path = filepath.Join(h.StateDir, "host.json")
		wantFailure(t, c.Send(t, "with no skill", rig.After(first), skill.part()), "invalid_input", "host.json")
		wantSame(t, "requests to the model", len(h.Model.Requests("with no skill")), 0)

		next := listenForChanges(t, h.API)
		writeSkill(t, h.CodexHome, "braking")
		change := next(api.ExecutorChanged)
		wantSame(t, "the change", change.Executor+" "+change.Topic, rig.CodexID+" skills")
		extensionNamed(t, h.API, "skills.list", "braking")
	})

	alongside(t, "reviews", func(t *testing.T) {
		dir := newRepository(t, h, map[string]string{"a.txt": "one\n"})
		sha := strings.TrimSpace(runIn(t, dir, "sh", "-ec", "git branch trunk-road; echo two > a.txt; git commit -qam Two; echo three > a.txt; git rev-parse HEAD"))
		review := func(target rig.Map) a2a.TaskID {
			return longOperation(t, h.API, "review.start", rig.Map{"cwd": dir, "params": rig.Map{"target": target}})
		}
		for echoed, target := range map[string]rig.Map{
			"unstaged":     {"type": "uncommittedChanges"},
			"trunk-road":   {"type": "baseBranch", "branch": "trunk-road"},
			sha:            {"type": "commit", "sha": sha},
			"mind the gap": {"type": "custom", "instructions": "mind the gap"},
		} {
			task := untilEnded(t, c, review(target))
			rig.WantState(t, task, a2a.TaskStateCompleted)
			wantSame(t, "times that "+echoed+" is answered in "+rig.Answer(task), strings.Count(rig.Answer(task), "echo: "), 1)
			wantWords(t, rig.Answer(task), echoed)
		}
		wantFailure(t, untilEnded(t, c, review(rig.Map{"type": "commit"})), "invalid_input", "sha")

		s := c.Subscribe(t, review(rig.Map{"type": "custom", "instructions": "gate review"}))
		reachGate(t, h, "review")
		rig.WantState(t, c.Cancel(t, s.Task.ID), a2a.TaskStateCanceled)
		rig.WantState(t, s.Finish(t), a2a.TaskStateCanceled)
		wantHistory(t, h, s.Task)
	})

	alongside(t, "compact", func(t *testing.T) {
		first := c.Ask(t, "fill 4000")
		rig.WantState(t, untilEnded(t, c, longOperation(t, h.API, "compact", rig.Map{"contextId": first.ContextID})), a2a.TaskStateCompleted)
		c.Ask(t, "once compacted", rig.After(first))
		wantNoWords(t, string(h.Model.Last("once compacted").Body), "filling filling")
	})

	alongside(t, "exec stays in the sandbox", func(t *testing.T) {
		dir := subfolder(t, h)
		for _, mode := range []string{"", "workspace-write"} {
			script := fmt.Sprintf("touch made-%s; cat %s/host.json; echo token=$PILLION_TOKEN.; exit 5", mode, h.StateDir)
			task := untilEnded(t, c, longOperation(t, h.API, "exec.start", rig.Map{"cwd": dir, "sandbox": mode, "params": rig.Map{"command": []string{"sh", "-c", script}}}))
			wantSame(t, "the exit code", exitCodes(t, task), "5")
			wantWords(t, execOutput(t, task), "token=.")
			wantNoWords(t, execOutput(t, task), h.Owner.Token)
		}
		wantSame(t, "the files", runIn(t, dir, "ls"), "made-workspace-write\n")
	})

	for _, end := range []string{"terminated", "cancelled"} {
		alongside(t, "exec is written to, resized and "+end, func(t *testing.T) {
			script := "echo ready; while read word; do echo $word $(stty size); done # " + end
			s := c.Subscribe(t, longOperation(t, h.API, "exec.start", rig.Map{"params": rig.Map{"command": []string{"sh", "-c", script}, "tty": true}}))
			until := func(text string) {
				s.Until(t, func(task *a2a.Task) bool { return strings.Contains(execOutput(t, task), text) })
			}
			on := func(params rig.Map) rig.Map { return rig.Map{"taskId": s.Task.ID, "params": params} }
			until("ready")
			wantOperationRefused(t, h.As(operator), "exec.write", on(rig.Map{"text": "intruder\n"}), http.StatusNotFound)
			shortOperation[any](t, h.API, "exec.resize", on(rig.Map{"rows": 31, "cols": 97}))
			shortOperation[any](t, h.API, "exec.write", on(rig.Map{"text": "size\n"}))
			until("size 31 97")
			if end == "cancelled" {
				rig.WantState(t, c.Cancel(t, s.Task.ID), a2a.TaskStateCanceled)
			} else {
				shortOperation[any](t, h.API, "exec.terminate", on(rig.Map{}))
			}
			s.Finish(t)
			if left := commandsWith(h, script); len(left) > 0 {
				t.Errorf("still alive: %v", left)
			}
			wantOperationRefused(t, h.API, "exec.write", on(rig.Map{"text": "late\n"}), http.StatusConflict)
		})
	}
}

func execOutput(t *testing.T, task *a2a.Task) string {
	var output strings.Builder
	for _, part := range rig.Data[struct{ Output string }](t, task, "command") {
		output.WriteString(part.Output)
	}
	return output.String()
}
