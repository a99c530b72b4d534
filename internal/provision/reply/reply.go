// Package reply reads what the scripts on a host print.
package reply

import (
	"bytes"
	"encoding/base64"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// MaxBytes is how much a command may reply.
const MaxBytes = 1 << 20

const (
	replyPrefix   = "machina:"
	maxReplyLine  = 256 << 10
	maxOtherBytes = 8 << 10
)

// replyHead is strict, because the shell's own errors begin with its name, which is "machina: " too.
var replyHead = regexp.MustCompile(`^` + replyPrefix + `[a-z0-9_]+=`)

var errTooManyReplies = errors.New("the host sent more than 1 MiB of replies to one command")

// Replies reads what a script prints: lines of machina:KEY=VALUE, among whatever else.
type Replies struct {
	// Stream, if set, is offered each reply. One that it takes is not kept.
	Stream func(key, value string) (taken bool)

	values   map[string][]string
	size     int
	other    []byte
	line     []byte
	overlong bool
}

func (r *Replies) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if r.overlong = r.overlong || len(r.line)+len(part) > maxReplyLine; !r.overlong {
			r.line = append(r.line, part...)
		}
		if part[len(part)-1] == '\n' {
			r.EndLine()
		}
	}
	if r.size > MaxBytes {
		return 0, errTooManyReplies
	}
	return len(p), nil
}

// EndLine takes the line so far as whole. Call it when the command has ended.
func (r *Replies) EndLine() {
	line, overlong := strings.TrimRight(string(r.line), "\r\n"), r.overlong
	r.line, r.overlong = r.line[:0], false
	if overlong || line == "" {
		return
	}
	head := replyHead.FindString(line)
	key, value := strings.TrimSuffix(strings.TrimPrefix(head, replyPrefix), "="), line[len(head):]
	switch {
	case head == "":
		r.other = append(append(r.other, line...), '\n')
		for len(r.other) > maxOtherBytes {
			_, r.other, _ = bytes.Cut(r.other, []byte("\n"))
		}
	case r.Stream == nil || !r.Stream(key, value):
		if r.values == nil {
			r.values = map[string][]string{}
		}
		r.values[key] = append(r.values[key], value)
		r.size += len(line)
	}
}

// All are the values of a key, in order.
func (r *Replies) All(key string) []string { return r.values[key] }

// Has reports whether a key was given at all.
func (r *Replies) Has(key string) bool { return len(r.values[key]) > 0 }

// Last is the last value of a key, or empty.
func (r *Replies) Last(key string) string {
	if all := r.values[key]; len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

// Number is 0 for what is not a number.
func (r *Replies) Number(key string) int64 {
	n, _ := strconv.ParseInt(r.Last(key), 10, 64)
	return n
}

// Text reads a reply_text.
func (r *Replies) Text(key string) string { return Decode(r.Last(key)) }

// Decode reads the value of a reply_text.
func Decode(value string) string {
	text, _ := base64.StdEncoding.DecodeString(value) // what could be read is all there is
	return string(text)
}

// Other is the end of what was not a reply, in whole lines.
func (r *Replies) Other() string { return string(r.other) }
