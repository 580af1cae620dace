package jsonrpc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// endSize is how much is kept of each end of a line that is too long.
const endSize = 4 << 10

func (c *Conn) read(r io.Reader) {
	lines := bufio.NewReaderSize(&pacer{Reader: r}, 64<<10)
	for {
		data, whole, err := readLine(lines, c.config.MaxLine)
		if whole {
			c.deliver(data)
		} else {
			c.drop(data)
		}
		if err != nil {
			return
		}
	}
}

// readLine returns the next line, valid until the next read. Of one past the limit it returns only
// the two ends.
func readLine(r *bufio.Reader, limit int) (data []byte, whole bool, err error) {
	data, err = r.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) && len(data) <= limit {
		return data, true, err
	}
	chunks, size := [][]byte{bytes.Clone(data)}, len(data)
	for errors.Is(err, bufio.ErrBufferFull) {
		data, err = r.ReadSlice('\n')
		if size += len(data); size > limit && len(chunks) > 2 {
			chunks = [][]byte{chunks[0], chunks[len(chunks)-1]}
		}
		chunks = append(chunks, bytes.Clone(data))
	}
	data = slices.Concat(chunks...)
	if size <= limit {
		return data, true, err
	}
	keep := min(endSize, len(data)/2)
	return slices.Concat(data[:keep], data[len(data)-keep:]), false, err
}

// deliver acts on one line. Agents print banners and stray logs, so one that is no message is skipped.
func (c *Conn) deliver(data []byte) {
	var m incoming
	if Raw(data).Decode(&m) != nil {
		return
	}
	switch {
	case m.Method == "" && len(m.Error) > 0 && string(m.Error) != "null":
		c.respond(m.ID, answer{err: errorIn(m.Error)})
	case m.Method == "":
		c.respond(m.ID, answer{result: Raw(bytes.Clone(m.Result))})
	case m.hasID():
		r := &Request{ID: m.ID, Method: m.Method, Params: Raw(bytes.Clone(m.Params)), conn: c}
		if c.config.Request == nil {
			r.Refuse(MethodNotFound, "method not found")
			return
		}
		c.config.Request(r)
	case c.config.Notification != nil:
		c.config.Notification(m.Method, Raw(m.Params))
	}
}

func (c *Conn) respond(id json.RawMessage, a answer) {
	if n, err := strconv.ParseInt(string(id), 10, 64); err == nil {
		c.settle(n, a)
	}
}

// drop makes sure that nobody waits for a message that was too long.
func (c *Conn) drop(ends []byte) {
	m := envelope(ends)
	err := fmt.Errorf("%w: the limit is %d MiB", ErrTooLong, c.config.MaxLine>>20)
	switch {
	case m.Method == "":
		c.respond(m.ID, answer{err: err})
	case m.hasID():
		(&Request{ID: m.ID, conn: c}).Refuse(InvalidRequest, err.Error())
	case c.config.Dropped != nil:
		c.config.Dropped(m.Method, ends)
	}
}

// envelope finds a message's id and method in its two ends: before its body, or an id as the last key.
func envelope(ends []byte) (m incoming) {
	head := json.NewDecoder(bytes.NewReader(ends[:len(ends)/2]))
	_, err := head.Token()
	for err == nil {
		var key json.Token
		switch key, err = head.Token(); {
		case err != nil:
		case key == "id":
			err = head.Decode(&m.ID)
		case key == "method":
			err = head.Decode(&m.Method)
		default:
			err = head.Decode(new(json.RawMessage))
		}
	}
	if i := bytes.LastIndex(ends, []byte(`"id"`)); i >= 0 && !m.hasID() {
		_ = json.Unmarshal(slices.Concat([]byte("{"), ends[i:]), &m) // fails unless the key is the message's own
	}
	return m
}
