package v1

import (
	"net/http"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
)

type health struct {
	Status string `json:"status" enum:"ok"`
}

func (f *face) plainRoutes() []plainRoute {
	return []plainRoute{{
		path: "/healthz", id: "health", summary: "Learn that the host is up",
		mediaType: jsonType, body: health{}, public: true,
		serve: func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, health{"ok"}) },
	}, {
		path: "/v1/catalog", id: "getCatalog", summary: "List what this caller can pick",
		mediaType: jsonType, body: catalog.Catalog{}, params: []string{"header If-None-Match"},
		serve: f.plain(f.catalog),
	}, {
		path: "/v1/events", id: "followChanges", summary: "Follow changes; each event's data is one Change",
		mediaType: "text/event-stream", body: api.Change{}, params: []string{"header Last-Event-ID"},
		serve: f.plain(f.events),
	}, {
		path: "/v1/tasks/{id}/items/{item}/text", id: "getItemText", summary: "Read an item's whole text, or length bytes from offset",
		mediaType: "text/plain", params: []string{"path id", "path item", "query offset", "query length"},
		serve: f.plain(f.text),
	}, {
		path: "/v1/tasks/{id}/files/{file}", id: "getFile", summary: "Download a large part of a task's history",
		mediaType: "*/*", params: []string{"path id", "path file"},
		serve: f.plain(f.file),
	}, {
		path: "/metrics", id: "getMetrics", summary: "Read metrics in the format of Prometheus",
		mediaType: "text/plain",
		serve:     f.plain(f.metrics),
	}}
}
