package host

import (
	"net/http"

	"github.com/pillion-dev/pillion/host/internal/a2aface"
	"github.com/pillion-dev/pillion/host/internal/console"
	"github.com/pillion-dev/pillion/host/internal/guard"
	v1 "github.com/pillion-dev/pillion/host/internal/v1"
)

// route puts the faces on one handler, behind the guard.
func (h *Host) route() {
	h.guard = guard.New(guard.Options{Config: h.core.Config, Token: h.state.token, OwnerToken: h.ownerToken, Log: h.options.Log})
	mux := http.NewServeMux()
	h.closeFaces = a2aface.Mount(mux, h.core, h.guard, a2aface.Options{Version: h.options.Version, Card: h.options.Card}).Close
	v1.Mount(mux, h.core, h.guard, h.options.Version)
	console.Mount(mux)
	h.handler = h.guard.Wrap(mux)
}
