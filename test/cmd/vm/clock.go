package main

import (
	"context"
	"fmt"
	"time"

	"unbounded-kube.io/machina/test/lab"
)

// clock is a machine whose clock is wrong: by hours before the join, by less than preflight minds during it, and by a day afterwards.
var clock = profile{name: "clock", prepare: lab.PrepareVM, steps: func(l *life) []step {
	return []step{
		l.bootVM(lab.VMOptions{ClockAhead: -3 * time.Hour}),
		{"3 hours behind, the host is refused", all(l.create, l.says("[ClockSkew]", "behind"))},
		{"40 seconds behind, it joins", all(l.setClock(-40*time.Second), l.retry(), l.settles)},
		l.podRuns(),
		{"a day behind, kubelet stops reporting and machina says why", all(
			l.setClock(-24*time.Hour), l.shows("systemctl restart kubelet"), l.says("the clock is about", "behind"))},
		{"10 minutes ahead, the node recovers", all(l.setClock(10*time.Minute), l.retry(), l.settles)},
		l.upgrade(), l.podRuns(), l.reset(),
		{"the clock is still ahead", func(ctx context.Context) error {
			return l.shows(fmt.Sprintf("[ $(date +%%s) -gt %d ]", time.Now().Add(9*time.Minute).Unix()))(ctx)
		}},
	}
}}

func (l *life) setClock(ahead time.Duration) action {
	return func(ctx context.Context) error {
		return l.shows(fmt.Sprintf("date --set @%d", time.Now().Add(ahead).Unix()))(ctx)
	}
}
