// Package excerpt shortens text and lists, and marks the cut. It never splits a character.
package excerpt

import (
	"fmt"
	"strings"
)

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

// List joins the first few items, and counts the rest. A single one more is named, since that takes no more room.
func List(items []string, few int) string {
	if len(items) <= few+1 {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
}
