// Package inventory reads lists of hosts: Ansible inventories, as INI or YAML, and CSV files.
package inventory

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"unbounded-kube.io/machina/internal/cli/sshconfig"
	"unbounded-kube.io/machina/internal/cli/textfile"
)

// MaxHosts is the most hosts that one file may hold.
const MaxHosts = 10000

var errTooManyHosts = fmt.Errorf("a file can hold at most %d hosts", MaxHosts)

// Host is one entry. What is empty is left to the flags and the SSH config.
type Host struct {
	// Where names the file and the line, for messages.
	Where string
	// Name is as the file has it, and may not be fit for a Machine.
	Name        string
	Destination sshconfig.Destination

	Password, SudoPassword string
	Version, NodeIP        string
	Groups                 []string
	// Labels are key=value, and Taints key[=value]:Effect.
	Labels, Taints []string
}

// Inventory is what a file holds.
type Inventory struct {
	Hosts []Host
	// Notes say what was left out, and why.
	Notes []string
	// Mistakes name the entries that could not be read, which are not among Hosts.
	Mistakes []error
}

// Read reads the file at path. If groups are given, only their hosts are returned.
func Read(path string, groups []string) (Inventory, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return Inventory{}, fmt.Errorf("read the inventory: %w", err)
	}
	var inv Inventory
	switch format := formatOf(path, text); format {
	case formatCSV:
		inv, err = parseCSV(path, text, groups)
	default:
		inv, err = readAnsible(path, text, format, groups)
	}
	if err != nil || len(inv.Mistakes) > 0 {
		return inv, err
	}
	for _, group := range groups {
		if !slices.ContainsFunc(inv.Hosts, func(h Host) bool { return inAny(h.Groups, []string{group}) }) {
			return inv, fmt.Errorf("%s has no host in the group %q", path, group)
		}
	}
	if len(inv.Hosts) == 0 {
		return inv, errors.New(path + " holds no hosts")
	}
	return inv, nil
}

func (inv *Inventory) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(inv.Notes, note) {
		inv.Notes = append(inv.Notes, note)
	}
}

func inAny(has, wanted []string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(group string) bool {
		return group == groupAll || group == groupUngrouped && len(has) == 0 || slices.Contains(has, group)
	})
}

type format int

const (
	formatINI format = iota
	formatYAML
	formatCSV
)

var yamlStart = regexp.MustCompile(`^(---|\{|%YAML|[\w"'.-]+:(\s|$))`)

// formatOf goes by the name, and then by the first line, since inventories are often called just "hosts".
func formatOf(path, text string) format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv", ".tsv":
		return formatCSV
	case ".yaml", ".yml", ".json":
		return formatYAML
	case ".ini":
		return formatINI
	}
	if table, ok := findTable(text); ok && len(table.header) > 1 {
		return formatCSV
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			if yamlStart.MatchString(line) {
				return formatYAML
			}
			break
		}
	}
	return formatINI
}

func at(file string, line int) string { return fmt.Sprintf("%s: line %d", file, line) }
