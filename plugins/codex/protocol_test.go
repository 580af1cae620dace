package codex

import (
	"flag"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/upstream/schema"
)

var outlineFile = flag.String("outline", "", "make TestOutline write the outline of the Codex under test to this `file`")

// protocol is the table of all the names in protocol.go.
var protocol = []interface{ signature() signature }{
	initialize, configRead, modelList, windowsReadiness,
	accountRead, loginStart, loginCancel, logout, rateLimitsRead,
	threadStart, threadResume, threadFork, threadRead, threadList, threadsLoaded, threadUpdate,
	threadUnsubscribe, threadCompact, terminalsList, terminalsStop, terminalsClean,
	turnStart, turnSteer, turnInterrupt, reviewStart,
	skillsList, appList, pluginList, pluginRead, execStart, execWrite, execResize, execTerminate,

	commandApproval, fileApproval, permissionsApproval, questionRequest, elicitation, toolRequest,
	legacyCommandApproval, legacyPatchApproval, tokenRefresh, attestation,

	turnStarted, turnCompleted, turnErred, diffUpdated, planUpdated, usageUpdated, modelRerouted, threadClosed,
	itemStarted, itemCompleted, messageDelta, outputDelta, summaryDelta, requestResolved, execDelta,
	loginCompleted, accountUpdated, skillsChanged, appsChanged,

	userMessage, agentMessage, reasoning, proposedPlan, commandExecution, fileChange, mcpToolCall,
	dynamicToolCall, webSearch, imageView, imageGeneration, contextCompaction,
}

// A signature is one row of the table.
type signature struct {
	union          string // the schema's definition that has the name as a variant
	name           string
	params, result reflect.Type // result is nil where there is none
}

func (m method[P, R]) signature() signature {
	return signature{"ClientRequest", string(m), reflect.TypeFor[P](), reflect.TypeFor[R]()}
}

func (r request[P, R]) signature() signature {
	return signature{"ServerRequest", string(r), reflect.TypeFor[P](), reflect.TypeFor[R]()}
}

func (n notification[P]) signature() signature {
	return signature{"ServerNotification", string(n), reflect.TypeFor[P](), nil}
}

func (i itemType[T]) signature() signature {
	return signature{"ThreadItem", string(i), reflect.TypeFor[T](), nil}
}

// uses returns all that the plugin sends or reads.
func uses() schema.Uses {
	u := schema.Uses{"ClientNotification:" + initialized: {}}
	for _, name := range protocol {
		s := name.signature()
		path, ours := s.union+":"+s.name, s.union == "ClientRequest"
		if s.union == "ThreadItem" {
			u.Add(path, reflect.TypeFor[itemHead](), false)
			u.Add(path, s.params, false)
			continue
		}
		u[path] = schema.Use{}
		if s.params == reflect.TypeFor[*none]() {
			u[path+".params"] = schema.Use{Type: "null", Sent: true}
		} else {
			u.Add(path+".params", s.params, ours)
		}
		if s.result != nil && s.result != reflect.TypeFor[none]() {
			u.Add(path+".result", s.result, !ours)
		}
	}
	for _, name := range unwanted {
		u["ServerNotification:"+name] = schema.Use{}
	}

	// What is decoded in a second step.
	const info = "ServerNotification:turn/completed.params.turn.error.codexErrorInfo"
	u[info] = schema.Use{Values: slices.Concat(slices.Collect(maps.Keys(errorCodes)), passingErrors)}
	for _, name := range connectionErrors {
		u.Add(info+"."+name, reflect.TypeFor[httpFailure](), false)
	}
	return u
}

func committedOutline(t *testing.T) string { return rig.ReadFile(t, rig.Root(t, schema.OutlineFile)) }

func outlineOf(t *testing.T, text string) schema.Outline {
	outline, err := schema.ParseOutline(text)
	rig.Check(t, err)
	return outline
}

const redrawOutline = "after a change to the protocol files, run: make codex-outline"

// TestProtocol needs no Codex.
func TestProtocol(t *testing.T) {
	t.Parallel()
	text, used := committedOutline(t), uses()
	outline := outlineOf(t, text)
	if faults := outline.Check(used); faults != nil {
		t.Errorf("by %s,\n%s\n%s", schema.OutlineFile, strings.Join(faults, "\n"), redrawOutline)
	}
	if got, want := outline.Digest(), manifest.Get().SchemaDigest; got != want {
		t.Errorf("the outline's digest is %s, but the manifest says %q; %s", got, want, redrawOutline)
	}

	t.Run("the table is whole", func(t *testing.T) {
		var declared, listed []string
		for _, match := range regexp.MustCompile(`\] += "(.+)"`).FindAllStringSubmatch(rig.ReadFile(t, "protocol.go"), -1) {
			declared = append(declared, match[1])
		}
		for _, name := range protocol {
			listed = append(listed, name.signature().name)
		}
		equal(t, slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(declared)))
	})

	t.Run("a change in Codex is found", func(t *testing.T) {
		const start = "ClientRequest:turn/start"
		for change, want := range map[string]string{ // A line of the outline, which replaces its path's.
			start + ".params.effort integer optional":                                  "is integer, not string",
			start + ".params.approvalPolicy string optional never":                     "has no value on-request",
			start + ".params.cwd string required":                                      "is required, and not always sent",
			start + ".params.budget integer required":                                  "is required, and not always sent",
			start + ".result.turn.id integer|string required":                          "is integer or string, and only string is read",
			"ServerRequest:mcpServer/elicitation/request.params._meta string optional": "is not open",
			"ServerRequest:new/request object optional":                                "has no answer",
		} {
			equal(t, outlineOf(t, text+change).Check(used), []string{strings.Fields(change)[0] + " " + want})
		}
		for _, path := range []string{start, start + ".params.threadId", "ThreadItem:agentMessage.text", "ServerNotification:warning"} {
			without := maps.Clone(outline)
			delete(without, path)
			equal(t, without.Check(used), []string{path + " does not exist"})
		}
	})
}

// TestOutline always reads the manifest's Codex, since another's schema may differ and yet work.
func TestOutline(t *testing.T) {
	t.Parallel()
	if *outlineFile != "" {
		rig.WriteFile(t, *outlineFile, schema.Of(t, rig.Codex(t)).Outline(uses()).String())
		return
	}
	exported := schema.Of(t, rig.CodexVersion(t, manifest.Get().Version)).Outline(uses())
	if diff := cmp.Diff(committedOutline(t), exported.String()); diff != "" {
		t.Errorf("%s (-) is not what Codex exports (+):\n%s%s", schema.OutlineFile, diff, redrawOutline)
	}
}
