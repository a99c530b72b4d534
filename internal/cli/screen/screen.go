// Package screen fits text to a terminal, and prints data as JSON or YAML.
package screen

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"
)

// Format is the value of -o. Empty means text for people.
type Format string

func (f *Format) String() string { return string(*f) }

// Type is what the help shows.
func (f *Format) Type() string { return "json|yaml" }

// Set accepts json and yaml.
func (f *Format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("use json or yaml")
	}
	*f = Format(value)
	return nil
}

// AddFlag gives a command the flag -o.
func (f *Format) AddFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "print data instead of text")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}

// Print writes a value as YAML if that is the format, and otherwise as JSON.
func Print[T any](out io.Writer, f Format, value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	text = append(text, '\n')
	if err == nil && f == "yaml" {
		text, err = yaml.JSONToYAML(text)
	}
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

// Size is zero for what is not a terminal.
func Size(out io.Writer) (width, height int) {
	if file, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil {
			return width, height
		}
	}
	return 0, 0
}

// IsTerminal reports whether there is a person to ask.
func IsTerminal(in io.Reader) bool {
	file, ok := in.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// OneLine fits a message into a table.
func OneLine(text string, width int) string {
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r != ' ' && !unicode.IsGraphic(r) }), " "))
	if width > 1 && len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return string(runes)
}

// CutLines cuts each line to width, unless that is 0.
func CutLines(text string, width int) string {
	var cut strings.Builder
	for line := range strings.Lines(text) {
		cut.WriteString(OneLine(strings.TrimRight(line, " \n"), width) + "\n")
	}
	return cut.String()
}

// ProgressBar has a fixed width.
func ProgressBar(done, total int64) string {
	const length = 20
	filled := int(min(length, length*done/max(1, total)))
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", length-filled) + "]"
}
