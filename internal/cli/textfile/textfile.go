// Package textfile reads text files as editors and spreadsheets save them.
package textfile

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most that Read takes.
const MaxSize = 16 << 20

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read returns a file's text as UTF-8, with \n for line ends and no byte order mark.
func Read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return ReadFrom(path, file)
}

// ReadFrom is Read for what is open already. Messages call it path.
func ReadFrom(path string, file io.Reader) (string, error) {
	text, err := decode(path, file, unicode.UTF8.NewDecoder())
	return newlines.Replace(text), err
}

// ReadExactly is for a text in which every character counts, such as a script. It refuses what it would have to change.
func ReadExactly(path string, file io.Reader) (string, error) {
	text, err := decode(path, file, transform.Nop)
	return text, cmp.Or(err, CheckUTF8(path, text))
}

// CheckUTF8 names the first line that is not UTF-8, which would be changed on its way to the API server.
func CheckUTF8(path, text string) error {
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return fmt.Errorf("%s: line %d is not UTF-8; save it as UTF-8, or write those bytes as escapes", path, i+1)
		}
	}
	return nil
}

// decode goes by the byte order mark, if there is one.
func decode(path string, file io.Reader, otherwise transform.Transformer) (string, error) {
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxSize {
		return "", fmt.Errorf("%s is larger than %d MiB; is this the right file?", path, MaxSize>>20)
	}
	text, _, err := transform.String(unicode.BOMOverride(otherwise), string(data))
	if err != nil || strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not text; save it as UTF-8 text, or a spreadsheet as CSV", path)
	}
	return text, nil
}

// ExpandHome puts the user's home directory in place of a leading ~, as a shell would have.
func ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}
