package v1

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
)

// metrics builds a registry for each scrape, so that a caller sees only its own executors.
func (f *face) metrics(w http.ResponseWriter, r *http.Request, who api.Caller) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		statusCollector(f.core.Status(r.Context(), who)),
	)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	return nil
}

type statusCollector api.HostStatus

func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (s statusCollector) Collect(out chan<- prometheus.Metric) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	put := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("pillion_"+name, help, nil, labels), kind, value)
	}
	put(gauge, "streams", "Streams held open for clients.", float64(s.Streams), nil)
	put(gauge, "draining", "1 while the host refuses new tasks.", one(s.Draining), nil)
	for _, e := range s.Executors {
		for _, state := range []api.State{api.Submitted, api.Working, api.InputRequired, api.Completed, api.Failed, api.Canceled} {
			labels := prometheus.Labels{"executor": e.ID, "state": string(state)}
			if state.Final() {
				put(counter, "tasks_ended_total", "Tasks that have ended since the host started.", float64(e.Tasks[state]), labels)
			} else {
				put(gauge, "tasks", "Unfinished tasks.", float64(e.Tasks[state]), labels)
			}
		}
		for _, r := range []catalog.Readiness{catalog.Starting, catalog.Ready, catalog.AuthRequired, catalog.Unavailable} {
			put(gauge, "executor_readiness", "1 for an executor's readiness now.", one(e.Readiness == r), prometheus.Labels{"executor": e.ID, "readiness": string(r)})
		}
		var memory, cpu float64
		for _, p := range e.Processes {
			memory += float64(p.MemoryBytes)
			cpu += p.CPUSeconds
		}
		labels := prometheus.Labels{"executor": e.ID}
		put(counter, "executor_restarts_total", "Restarts of an executor's plugin.", float64(e.Restarts), labels)
		put(gauge, "executor_processes", "Processes in an executor's tree.", float64(len(e.Processes)), labels)
		put(gauge, "executor_memory_bytes", "Resident memory of those processes.", memory, labels)
		put(gauge, "executor_cpu_seconds", "Processor time that those processes have used. It falls when one ends.", cpu, labels)
	}
}

func one(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
