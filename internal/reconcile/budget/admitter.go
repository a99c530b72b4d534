// Package budget decides whose turn it is to be disrupted.
//
// Grants are stored in the Machines' status. The Admitter keeps a ledger of them in memory, so that two
// reconciles cannot both take the last place, and is told of every Machine before it is first asked.
package budget

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Entry is what the budget needs to know of a Machine.
type Entry struct {
	// Pool is empty for the Machines outside pools, which share one budget.
	Pool   string
	Joined bool
	// Granted says that it is being disrupted, and Down that its node is out of service for whatever reason.
	Granted, Down bool
	// Leaving says that it will not be a node again.
	Leaving bool
	// Proven are the settings with which its node is Ready, MovingTo those that it is being moved to,
	// and Broken those that it had to roll back.
	Proven, MovingTo, Broken string
}

// out leaves aside a pool's dead member that has been released: the pool has replaced it.
func (e Entry) out() bool {
	return (e.Granted || e.Down) && (e.Pool == "" || !e.Leaving || !e.Down)
}

// Ask is a request to disrupt a Machine.
type Ask struct {
	Machine, Pool string
	// Limit gives how many may be out at once, from the number that have joined.
	Limit func(joined int) int
	// Settings are those that an update moves to. In a pool, one member tries them before the others.
	Settings string
	// Down says that the node is out of service already, so that nothing more can be lost.
	Down bool
}

// Admitter is safe for concurrent use.
type Admitter struct {
	wake func(machine string)

	mu      sync.Mutex
	entries map[string]Entry
	groups  map[string]*group
	broken  map[string]string // by Machine
}

type group struct {
	joined  int
	out     map[string]bool
	proven  map[string]int // by settings
	waiting map[string]bool
	limit   int // as last asked
}

// New returns an Admitter that calls wake, which must not block, for a Machine whose turn may have come.
func New(wake func(machine string)) *Admitter {
	return &Admitter{wake: wake, entries: map[string]Entry{}, groups: map[string]*group{}, broken: map[string]string{}}
}

// Observe records a Machine as it is stored, and whether it still waits for a grant.
// The zero Entry forgets it.
func (a *Admitter) Observe(machine string, e Entry, waiting bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.entries[machine]
	g := a.group(old.Pool)
	gaveUp := g.waiting[machine] && (!waiting || e.Pool != old.Pool)
	if gaveUp {
		delete(g.waiting, machine)
	}
	if old != e {
		a.set(machine, e)
	}
	if (gaveUp || old != e) && len(g.waiting) > 0 {
		room := min(max(0, g.limit-len(g.out)), len(g.waiting))
		for _, next := range slices.Sorted(maps.Keys(g.waiting))[:room] {
			a.wake(next)
		}
	}
}

// Admit grants a disruption, or says what is being waited for. A grant that is never stored ends with the next Observe.
func (a *Admitter) Admit(ask Ask) (granted bool, waitingFor string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	g := a.group(ask.Pool)
	g.limit = ask.Limit(g.joined)
	if !ask.Down {
		if waitingFor = a.obstacle(g, ask); waitingFor != "" {
			g.waiting[ask.Machine] = true
			return false, waitingFor
		}
	}
	delete(g.waiting, ask.Machine)
	e := a.entries[ask.Machine]
	e.Pool, e.Granted, e.MovingTo = ask.Pool, true, ask.Settings
	a.set(ask.Machine, e)
	return true, ""
}

// obstacle names the nodes that are down, but not those that are merely having their turn:
// that would rewrite the status of every waiting Machine at every turn.
func (a *Admitter) obstacle(g *group, ask Ask) string {
	var down []string
	others, onTrial := 0, false
	for name := range g.out {
		if name == ask.Machine {
			continue
		}
		others++
		e := a.entries[name]
		onTrial = onTrial || ask.Settings != "" && e.MovingTo == ask.Settings
		if !e.Granted {
			down = append(down, name)
		}
	}
	switch {
	case others >= g.limit && down != nil:
		return fmt.Sprintf("waiting for its turn: maxUnavailable is %d, and %s not Ready; mend or delete what is down, or raise maxUnavailable", g.limit, some(down))
	case others >= g.limit:
		return fmt.Sprintf("waiting for its turn: maxUnavailable is %d", g.limit)
	case ask.Pool != "" && onTrial && g.proven[ask.Settings] == 0:
		return "waiting for the first member to come back with the new settings"
	}
	return ""
}

func some(names []string) string {
	const shown = 5
	slices.Sort(names)
	switch {
	case len(names) == 1:
		return names[0] + " is"
	case len(names) > shown:
		return strings.Join(names[:shown], ", ") + " and others are"
	}
	return strings.Join(names, ", ") + " are"
}

// RolledBackBy names a Machine other than the given one that had to roll these settings back, if there is one.
func (a *Admitter) RolledBackBy(settings, except string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	first := ""
	for name, broken := range a.broken {
		if broken == settings && name != except && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

func (a *Admitter) group(pool string) *group {
	if a.groups[pool] == nil {
		a.groups[pool] = &group{out: map[string]bool{}, proven: map[string]int{}, waiting: map[string]bool{}}
	}
	return a.groups[pool]
}

func (a *Admitter) set(machine string, e Entry) {
	a.count(machine, a.entries[machine], -1)
	a.count(machine, e, 1)
	a.entries[machine] = e
	if e == (Entry{}) {
		delete(a.entries, machine)
	}
	delete(a.broken, machine)
	if e.Broken != "" {
		a.broken[machine] = e.Broken
	}
}

func (a *Admitter) count(machine string, e Entry, sign int) {
	g := a.group(e.Pool)
	if e.Joined {
		g.joined += sign
	}
	if e.Proven != "" {
		if g.proven[e.Proven] += sign; g.proven[e.Proven] == 0 {
			delete(g.proven, e.Proven)
		}
	}
	delete(g.out, machine)
	if sign > 0 && e.out() {
		g.out[machine] = true
	}
}
