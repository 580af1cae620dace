package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"
)

// A side is one of the things compared, and a column of the table.
type side int

const (
	floor side = iota
	pillion
	peer
)

// figures holds one row's value for each side that has one.
type figures map[side]float64

// samples holds repeated measurements, by side.
type samples map[side][]float64

func (s samples) add(who side, values ...float64) { s[who] = append(s[who], values...) }

func (s samples) median() figures { return s.quantile(0.5) }

// quantile is by nearest rank.
func (s samples) quantile(q float64) figures {
	f := figures{}
	for who, values := range s {
		f[who] = slices.Sorted(slices.Values(values))[int(math.Ceil(q*float64(len(values))))-1]
	}
	return f
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// timed returns how many milliseconds work takes.
func timed(work func()) float64 {
	begin := time.Now()
	work()
	return ms(time.Since(begin))
}

// A target bounds Pillion's figure. The zero target bounds nothing.
type target struct {
	text  string
	limit func(floor float64) float64
}

func timesFloor(n float64) target {
	return target{fmt.Sprintf("%gx floor", n), func(floor float64) float64 { return n * floor }}
}

func floorPlus(n float64) target {
	return target{fmt.Sprintf("floor + %g", n), func(floor float64) float64 { return floor + n }}
}

func atMost(n float64) target { return target{fmt.Sprint(n), func(float64) float64 { return n }} }

// linear bounds the cost of some work over that of a tenth of it.
var linear = atMost(12)

// A table prints each row at once, so that a run that is cut short still reports.
type table struct{ out io.Writer }

func (t table) head() {
	t.line("Case", "Floor", "Pillion", "Peer", "To floor", "To peer", "Target", "")
}

func (t table) line(cells ...any) {
	fmt.Fprintln(t.out, strings.TrimRight(fmt.Sprintf("%-60s %8s %8s %8s %9s %8s  %-12s %s", cells...), " "))
}

// row adds a line to the table. The name ends with the unit.
func (t table) row(name string, f figures, goal target) {
	verdict := ""
	if goal.limit != nil {
		verdict = "MISSED"
		if got, ok := f[pillion]; ok && got <= goal.limit(f[floor]) {
			verdict = "met"
		}
	}
	t.line(name, f.text(floor), f.text(pillion), f.text(peer), f.ratio(floor), f.ratio(peer), goal.text, verdict)
}

// over divides each side's figure by that side's other one.
func (f figures) over(other figures) figures {
	ratios := figures{}
	for who := range f {
		ratios[who] = f[who] / other[who]
	}
	return ratios
}

func (f figures) text(who side) string {
	switch value, ok := f[who]; {
	case !ok:
		return "-"
	case value >= 100:
		return fmt.Sprintf("%.0f", value)
	default:
		return fmt.Sprintf("%.3g", value)
	}
}

func (f figures) ratio(to side) string {
	if f[to] == 0 || f[pillion] == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2fx", f[pillion]/f[to])
}
