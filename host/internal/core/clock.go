package core

import "time"

// A clock measures a turn's time limit, and stands still while the turn waits for its caller.
// A nil clock never runs out.
type clock struct {
	timer   *time.Timer
	left    time.Duration
	resumed time.Time
}

func startClock(limit time.Duration, expire func()) *clock {
	return &clock{timer: time.AfterFunc(limit, expire), left: limit, resumed: time.Now()}
}

func (c *clock) pause() {
	if c != nil && c.timer.Stop() {
		c.left -= time.Since(c.resumed)
	}
}

func (c *clock) resume() {
	if c != nil {
		c.resumed = time.Now()
		c.timer.Reset(c.left)
	}
}
