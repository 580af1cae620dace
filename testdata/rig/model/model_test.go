package model

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func start(t *testing.T) *Server {
	s := Start()
	t.Cleanup(s.Close)
	return s
}

// post returns the status and as much of the body as came. A cut before the status gives 0.
func post(s *Server, prompt, key string) (int, string) {
	body := encode(object{"model": "m", "reasoning": object{"effort": "low"}, "input": []object{{"role": "user", "content": prompt}}})
	req, _ := http.NewRequest(http.MethodPost, s.URL+"/v1/responses", strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer "+key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

func TestAnswers(t *testing.T) {
	s := start(t)
	s.RequireKey("right")
	s.Alias("Hello there", "say aliased")
	for _, c := range []struct {
		prompt, key string
		status      int
		want        string
	}{
		{"hi", "right", 200, "echo: hi | model=m effort=low users=1"},
		{"hi", "wrong", 401, "invalid_api_key"},
		{"Hello there", "right", 200, "aliased"},
		{"status 429 usage_limit_reached", "right", 429, `"type":"usage_limit_reached"`},
		{Steps("say a", "tag x", "fill 3"), "right", 200, `"text":"afil"`},
		{"call space/name {}", "right", 200, `"name":"name","namespace":"space"`},
	} {
		if status, body := post(s, c.prompt, c.key); status != c.status || !strings.Contains(body, c.want) {
			t.Errorf("%q gave %d %s, want %d with %s", c.prompt, status, body, c.status, c.want)
		}
	}
}

func TestGateHoldsUntilOpened(t *testing.T) {
	s := start(t)
	answered := make(chan string, 1)
	go func() {
		_, body := post(s, Steps("say a", "gate g", "say b"), "")
		answered <- body
	}()
	<-s.Gate("g").Reached()
	if post(s, "hi", ""); len(answered) > 0 {
		t.Fatal("the response passed a closed gate")
	}
	s.Gate("g").Open()
	if body := <-answered; !strings.Contains(body, `"text":"ab"`) {
		t.Errorf("got %s", body)
	}
}

func TestRecordIsBounded(t *testing.T) {
	s := start(t)
	for i := range 2 * keepRequests {
		s.record(Request{Prompt: fmt.Sprint("n", i)})
	}
	if n, last := len(s.Requests("")), s.Last("n").Prompt; n != keepRequests || last != fmt.Sprint("n", 2*keepRequests-1) {
		t.Errorf("kept %d requests, up to %s", n, last)
	}
	large := make([]byte, keepBytes/2+1)
	for range 5 {
		s.record(Request{Body: large})
	}
	if n := len(s.Requests("")); n != 2 {
		t.Errorf("kept %d large requests", n)
	}
}
