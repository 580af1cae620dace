package guard

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/code"

	"github.com/pillion-dev/pillion/host/api"
)

// Unauthenticated is the code of a refusal for want of a valid credential.
const Unauthenticated api.Code = "unauthenticated"

// refuse answers in the form that the route's clients read: gRPC's, JSON-RPC's, A2A's REST
// binding's, or an api.Error.
func (g *Guard) refuse(w http.ResponseWriter, r *http.Request, status int, format string, args ...any) {
	ours, theirs, rpc := api.Invalid, code.Code_INVALID_ARGUMENT, -32600
	switch status {
	case http.StatusUnauthorized:
		ours, theirs, rpc = Unauthenticated, code.Code_UNAUTHENTICATED, -31401
	case http.StatusForbidden:
		ours, theirs, rpc = api.Forbidden, code.Code_PERMISSION_DENIED, -31403
	case http.StatusUnsupportedMediaType:
		ours, rpc = api.UnsupportedContent, -32005
	}
	message := fmt.Sprintf(format, args...)
	g.options.Log.Debug("refused a request", "from", r.RemoteAddr, "status", status, "why", message)

	if IsGRPC(r) {
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", strconv.Itoa(int(theirs)))
		w.Header().Set("Grpc-Message", url.PathEscape(message))
		w.WriteHeader(http.StatusOK)
		return
	}
	var answer any = api.Error{Code: ours, Message: message}
	switch path := strings.TrimSuffix(r.URL.Path, "/"); {
	case strings.HasPrefix(path, "/v1/"):
	case strings.HasSuffix(path, "/a2a"):
		answer = map[string]any{"jsonrpc": "2.0", "id": nil, "error": map[string]any{"code": rpc, "message": message}}
	case strings.Contains(path, "/a2a/rest/"):
		answer = map[string]any{"error": map[string]any{"code": status, "status": theirs.String(), "message": message}}
	}
	if r.ContentLength != 0 && r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close") // or the answer would wait for the rest of the body
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}
