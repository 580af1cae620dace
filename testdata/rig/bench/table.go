package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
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

type table struct{ lines []string }

// row adds a line to the table. The name ends with the unit.
func (t *table) row(name string, f figures, goal target) {
	verdict := ""
	if goal.limit != nil {
		verdict = "MISSED"
		if got, ok := f[pillion]; ok && got <= goal.limit(f[floor]) {
			verdict = "met"
		}
	}
	t.lines = append(t.lines, fmt.Sprintf("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s",
		name, f.text(floor), f.text(pillion), f.text(peer), f.ratio(floor), f.ratio(peer), goal.text, verdict))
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

func (t *table) print(w io.Writer) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "Case\tFloor\tPillion\tPeer\tTo floor\tTo peer\tTarget\t")
	for _, line := range t.lines {
		fmt.Fprintln(columns, line)
	}
	columns.Flush()
}
