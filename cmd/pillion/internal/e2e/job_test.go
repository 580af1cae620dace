package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// newRepository returns a repository in the workspace, with those files in one commit on main.
func newRepository(t *testing.T, h *rig.Host, files map[string]string) string {
	t.Helper()
	dir := subfolder(t, h)
	for name, content := range files {
		rig.WriteFile(t, filepath.Join(dir, name), content)
	}
	runIn(t, dir, "sh", "-ec", "git init -qb main; git config user.name Test; git config user.email test@example.com; git add .; git commit -qm Start")
	return dir
}

// startRegistry serves one npm package, twice, which doubles a number.
func startRegistry(t *testing.T) (url string) {
	dir := rig.Dir(t)
	rig.WriteFile(t, filepath.Join(dir, "package/package.json"), `{"name": "twice", "version": "1.0.0"}`)
	rig.WriteFile(t, filepath.Join(dir, "package/index.js"), `module.exports = (n) => 2 * n;`)
	runIn(t, dir, "tar", "czf", "twice.tgz", "package")
	mux := http.NewServeMux()
	mux.Handle("/twice.tgz", http.FileServer(http.Dir(dir)))
	mux.HandleFunc("/twice", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"name": "twice", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
			{"name": "twice", "version": "1.0.0", "dist": {"tarball": "http://%s/twice.tgz"}}}}`, r.Host)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

// awaited is the step that runs a command and waits for it as long as Codex will.
func awaited(command string) string {
	arguments, _ := json.Marshal(rig.Map{"cmd": command, "yield_time_ms": 30_000})
	return "call exec_command " + string(arguments)
}

func exitCodes(t *testing.T, task *a2a.Task) string {
	t.Helper()
	var codes []string
	for _, command := range rig.Data[struct{ ExitCode json.RawMessage }](t, task, "command") {
		codes = append(codes, string(command.ExitCode))
	}
	return strings.Join(codes, " ")
}

func TestAnUnattendedJob(t *testing.T) {
	t.Parallel()
	registry, cache := startRegistry(t), rig.Dir(t)
	h := rig.NewHost(t, rig.Options{Codex: rig.Map{
		"sandbox": "workspace-write", "network": true, "writable_roots": []string{cache}, "git_write": true, "background_commands": "context",
	}})
	h.Configure(t, rig.Map{"default_executor": rig.CodexID, "executors": rig.Map{"usual": anotherCodex(t, h, rig.Map{"sandbox": "workspace-write"})}})
	h.Start(t)
	c := h.Client(t)
	repository := newRepository(t, h, map[string]string{
		".gitignore":   "node_modules\n",
		".npmrc":       fmt.Sprintf("registry=%s\ncache=%s\naudit=false\nfund=false\nupdate-notifier=false\n", registry, cache),
		"package.json": `{"name": "app", "scripts": {"test": "node test.js"}}`,
		"test.js":      `console.log("twice 21 is", require("twice")(21));`,
	})
	worktree := func(t *testing.T, branch string) string {
		dir := subfolder(t, h)
		runIn(t, repository, "git", "worktree", "add", "-qb", branch, dir)
		return dir
	}
	job, closed := worktree(t, "job"), worktree(t, "closed")
	fetch := func(url string) string {
		return awaited(fmt.Sprintf(`node -e 'fetch(%s).then((r) => r.text()).then(console.log, (e) => console.log("out of reach:", e.cause.code))'`, url))
	}

	alongside(t, "installs, tests and commits in a worktree", func(t *testing.T) {
		task := c.Ask(t, model.Steps(awaited("npm install twice"), awaited("npm test"), awaited("git add . && git commit -qm 'Use twice'")), rig.Pick(rig.Map{"cwd": job}))
		wantSame(t, "the exit codes", exitCodes(t, task), "0 0 0")
		wantWords(t, rig.Answer(task), "twice 21 is 42")
		wantWords(t, runIn(t, repository, "git", "show", "--stat", "job"), "Use twice", "package-lock.json")
		wantOnDisk(t, filepath.Join(cache, "_cacache"), true)

		c.Ask(t, fmt.Sprintf("exec touch %s/stray %[1]s/.git/hooks/pre-push; git config core.pager planted", repository), rig.After(task))
		wantOnDisk(t, filepath.Join(repository, "stray"), false)
		wantOnDisk(t, filepath.Join(repository, ".git/hooks/pre-push"), false)
		wantNoWords(t, rig.ReadFile(t, filepath.Join(repository, ".git/config")), "planted")
	})

	for name, picks := range map[string]rig.Map{
		"each key is off by default":       {"executor": "usual", "cwd": closed},
		"and outside a worktree too":       {"executor": "usual", "cwd": repository},
		"no key widens the read-only mode": {"sandbox": "read-only", "cwd": closed},
	} {
		alongside(t, name, func(t *testing.T) {
			task := c.Ask(t, model.Steps(fetch(`"`+registry+`/twice"`), "exec touch "+cache+"/stray", "exec git commit --allow-empty -m Stray"), rig.Pick(picks))
			wantWords(t, rig.Answer(task), "out of reach")
			wantSame(t, "read-only file systems", strings.Count(rig.Answer(task), "Read-only file system"), 2)
			wantOnDisk(t, filepath.Join(cache, "stray"), false)
			wantNoWords(t, runIn(t, repository, "git", "log", "--all"), "Stray")
		})
	}

	for name, end := range map[string]func(*testing.T, *a2a.Task){
		"released": func(t *testing.T, task *a2a.Task) { h.Post(t, "/v1/contexts/"+task.ContextID+"/release", nil, nil) },
		"narrowed": func(t *testing.T, task *a2a.Task) { c.Ask(t, "say hello", rig.After(task), inSandbox("read-only", "")) },
	} {
		alongside(t, "a server lasts until its conversation is "+name, func(t *testing.T) {
			dir := subfolder(t, h)
			server := rig.WriteFile(t, filepath.Join(dir, "server.js"), `
				const server = require("http").createServer((_, response) => response.end("served by the first turn"));
				server.listen(0, "127.0.0.1", () => require("fs").writeFileSync("url", "http://127.0.0.1:" + server.address().port));`)
			first := c.Ask(t, model.Steps(lingering("node "+server), "say started"), rig.Pick(rig.Map{"cwd": dir}))
			wantSame(t, "the command's status", wantSole(t, "command", rig.Data[struct{ Status string }](t, first, "command")).Status, "background")
			rig.Wait(t, "the server", func() bool { return onDisk(dir + "/url") })
			wantWords(t, rig.Answer(c.Ask(t, fetch(`fs.readFileSync("url", "utf8")`), rig.After(first))), "served by the first turn")
			end(t, first)
			if left := commandsWith(h, server); len(left) > 0 {
				t.Errorf("still alive: %v", left)
			}
		})
	}
}
