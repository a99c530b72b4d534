package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"unbounded-kube.io/machina/internal/cli/sshconfig"
)

const (
	groupAll       = "all"
	groupUngrouped = "ungrouped"
)

// ansible is an inventory as Ansible sees it, whichever way it was written.
type ansible struct {
	Inventory
	groups map[string]*group
	hosts  []*entry
	byName map[string]*entry
}

type group struct {
	name    string
	parents []*group
	// vars are from the inventory itself; fileVars, from group_vars, outrank those of every group.
	vars, fileVars variables
	depth          int
}

type entry struct {
	where, name string
	groups      []*group
	vars        variables
}

func readAnsible(path, text string, format format, wanted []string) (Inventory, error) {
	a, err := parseAnsible(path, text, format)
	if err != nil {
		return Inventory{}, err
	}
	if err := a.readVarsFolders(filepath.Dir(path)); err != nil {
		return Inventory{}, err
	}
	return a.resolve(wanted), nil
}

func parseAnsible(name, text string, format format) (*ansible, error) {
	a := &ansible{groups: map[string]*group{}, byName: map[string]*entry{}}
	a.group(groupAll)
	parse := a.parseINI
	if format == formatYAML {
		parse = a.parseYAML
	}
	if err := parse(name, text); err != nil {
		return nil, err
	}
	for _, g := range slices.Sorted(maps.Keys(a.groups)) {
		if err := a.groups[g].measure(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return a, nil
}

func (a *ansible) group(name string) *group {
	if a.groups[name] == nil {
		a.groups[name] = &group{name: name, vars: variables{}, fileVars: variables{}}
	}
	return a.groups[name]
}

func (a *ansible) refuse(where string, err error) {
	a.Mistakes = append(a.Mistakes, fmt.Errorf("%s: %w", where, err))
}

// addHosts puts the hosts of a pattern in a group. A host that is named again gains the group and the variables.
func (a *ansible) addHosts(where, pattern string, g *group, vars variables) error {
	names, err := expandRanges(pattern)
	if err != nil {
		a.refuse(where, err)
	}
	for _, name := range names {
		d, err := sshconfig.ParseDestination(name)
		if err != nil {
			a.refuse(where, err)
			break
		}
		e := a.byName[d.Host]
		if e == nil {
			if len(a.hosts) == MaxHosts {
				return fmt.Errorf("%s: %w", where, errTooManyHosts)
			}
			e = &entry{where: where, name: d.Host, vars: variables{}}
			a.hosts, a.byName[d.Host] = append(a.hosts, e), e
		}
		if d.Port != "" {
			e.vars.set(varPort, variable{text: d.Port})
		}
		if d.User != "" {
			e.vars.set(varUser, variable{text: d.User})
		}
		maps.Copy(e.vars, vars)
		e.groups = append(e.groups, g)
	}
	return nil
}

// measure sets the group's distance from "all", which ranks its variables.
func (g *group) measure() error {
	const measuring = -1
	if g.depth == measuring {
		return fmt.Errorf("the group %s is among its own children", g.name)
	}
	if g.depth > 0 || g.name == groupAll {
		return nil
	}
	g.depth = measuring
	depth := 1
	for _, parent := range g.parents {
		if err := parent.measure(); err != nil {
			return err
		}
		depth = max(depth, parent.depth+1)
	}
	g.depth = depth
	return nil
}

// ancestry returns every group that holds a host, those whose variables count least first.
func (a *ansible) ancestry(e *entry) []*group {
	found := map[*group]bool{}
	for queue := append([]*group{a.group(groupAll)}, e.groups...); len(queue) > 0; queue = queue[1:] {
		if g := queue[0]; !found[g] && g.name != groupUngrouped {
			found[g] = true
			queue = append(queue, g.parents...)
		}
	}
	if ungrouped := a.groups[groupUngrouped]; len(found) == 1 && ungrouped != nil {
		found[ungrouped] = true
	}
	return slices.SortedFunc(maps.Keys(found), func(x, y *group) int {
		return cmp.Or(cmp.Compare(x.depth, y.depth), cmp.Compare(x.vars.priority(), y.vars.priority()), cmp.Compare(x.name, y.name))
	})
}

func (a *ansible) resolve(wanted []string) Inventory {
	for _, e := range a.hosts {
		host := Host{Where: e.where, Name: e.name}
		vars := variables{"inventory_hostname": {text: e.name}}
		groups := a.ancestry(e)
		for _, g := range groups {
			maps.Copy(vars, g.vars)
			if g.name != groupAll && g.name != groupUngrouped {
				host.Groups = append(host.Groups, g.name)
			}
		}
		for _, g := range groups {
			maps.Copy(vars, g.fileVars)
		}
		maps.Copy(vars, e.vars)
		slices.Sort(host.Groups)
		if !inAny(host.Groups, wanted) {
			continue
		}
		if connection, _ := vars.text(varConnection); !overSSH(connection) {
			a.note("%s: %s is left out, since its connection is %s and not SSH", e.where, e.name, connection)
		} else if err := a.fill(&host, vars); err != nil {
			a.refuse(e.where+": "+e.name, err)
		} else {
			a.Hosts = append(a.Hosts, host)
		}
	}
	return a.Inventory
}
