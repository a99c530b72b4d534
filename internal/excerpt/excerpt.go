// Package excerpt cuts text to a size in bytes, and marks the cut. It never splits a character.
package excerpt

import "strings"

// MaxEventNote is the size past which the API server drops an Event.
const MaxEventNote = 1024

const mark = "…"

// Head returns the start of text.
func Head(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size-len(mark)], "") + mark
}

// Tail returns the end of text.
func Tail(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return mark + strings.ToValidUTF8(text[len(text)-size+len(mark):], "")
}
