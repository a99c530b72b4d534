package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// spending is what the API server and the controller have done so far.
type spending struct {
	server, controller float64 // seconds of processor time
	// requests counts those of every client, by verb and resource.
	requests map[string]float64
}

var requestCount = regexp.MustCompile(`(?m)^apiserver_request_total\{code="(\d+)".*,resource="(\w+)".*,subresource="(\w*)",verb="(\w+)".*\} (\S+)$`)

func (b *fleetBench) spending(ctx context.Context) spending {
	const processor = "process_cpu_seconds_total"
	text := b.serverMetrics(ctx)
	s := spending{server: total(text, processor), controller: b.sum(processor), requests: map[string]float64{}}
	for _, m := range requestCount.FindAllStringSubmatch(text, -1) {
		name := m[4] + " " + strings.TrimSuffix(m[2]+"/"+m[3], "/")
		if m[1] >= "400" {
			name += " (" + m[1] + ")"
		}
		n, _ := strconv.ParseFloat(m[5], 64) // the API server wrote it
		s.requests[name] += n
	}
	return s
}

func (s spending) since(before spending) spending {
	requests := maps.Clone(s.requests)
	for name, n := range before.requests {
		requests[name] -= n
	}
	return spending{s.server - before.server, s.controller - before.controller, requests}
}

func (s spending) processorTime() string {
	return fmt.Sprintf("processor time: API server %.0f s, controller %.0f s", s.server, s.controller)
}

// requestsPerHost is a line of its own, which leaves out what is rare.
func (s spending) requestsPerHost(hosts int) string {
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(s.requests), func(a, b string) int { return cmp.Compare(s.requests[b], s.requests[a]) }) {
		if each := s.requests[name] / float64(hosts); each >= 0.05 {
			parts = append(parts, fmt.Sprintf("%.2f %s", each, name))
		}
	}
	return "\n    requests per host, its kubelet's included: " + strings.Join(parts, ", ")
}
