package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const manual = "../../docs/config.md"

func fieldPaths(section reflect.Type, prefix string) (paths []string) {
	for field := range section.Fields() {
		path := prefix + field.Tag.Get("yaml")
		if field.Type.Kind() == reflect.Struct && field.Type.PkgPath() == section.PkgPath() {
			paths = append(paths, fieldPaths(field.Type, path+".")...)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}

func TestTheManualGivesEveryKeyWithItsDefault(t *testing.T) {
	var documented []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([\\w.]+)` \\| `([^`]+)` \\|").FindAllStringSubmatch(read(t, manual), -1) {
		documented = append(documented, row[1])
		t.Run(row[1], func(t *testing.T) {
			wantConfig(t, strings.Replace(row[1], ".", ":\n  ", 1)+": "+row[2], DefaultConfig())
		})
	}
	if fields := fieldPaths(reflect.TypeFor[Config](), ""); !slices.Equal(documented, fields) {
		t.Errorf("the manual has %v\nConfig has     %v", documented, fields)
	}
}

func TestTheManualsExamplesAreTrue(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```(?:yaml|text)\n(.*?)\n```").FindAllStringSubmatch(read(t, manual), -1)
	if len(blocks) != 3 {
		t.Fatalf("%d examples, want a good file, a bad file and its errors", len(blocks))
	}
	if _, err := Parse("machina.yaml", []byte(blocks[0][1])); err != nil {
		t.Error(err)
	}
	if _, err := Parse("machina.yaml", []byte(blocks[1][1])); err == nil || err.Error() != blocks[2][1] {
		t.Errorf("the errors are now:\n%v", err)
	}
}
