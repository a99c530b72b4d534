// Package bootstrap holds the shell that runs on hosts.
//
// Each file defines the functions of one step, in POSIX sh, and runs nothing itself. A command is lib.sh,
// the files it needs, its values as quoted variables, and then the calls. Names in capitals come from the controller.
package bootstrap

import (
	"embed"
	"strings"
	"sync"
)

//go:embed *.sh
var files embed.FS

// texts spares each command a copy of its files.
var texts = sync.OnceValue(func() map[string]string {
	byName := map[string]string{}
	entries, _ := files.ReadDir(".") // embedded files can always be read
	for _, entry := range entries {
		text, _ := files.ReadFile(entry.Name())
		byName[strings.TrimSuffix(entry.Name(), ".sh")] = string(text)
	}
	return byName
})

// Script returns the text of NAME.sh. It panics if there is none, since the names are constants.
func Script(name string) string {
	text, found := texts()[name]
	if !found {
		panic("there is no script " + name)
	}
	return text
}
