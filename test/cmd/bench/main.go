// Command bench measures what docs/performance.md reports. Each figure is printed beside a baseline from the same run.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{Use: "bench", SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true}}
	root.AddCommand(hostCommand(), fleetCommand())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := root.ExecuteContext(ctx)
	if stop(); err != nil {
		os.Exit(1)
	}
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func ratio(a, b time.Duration) string { return fmt.Sprintf("%.2fx", a.Seconds()/b.Seconds()) }

// chosen reports whether a part is among the arguments, or there are none.
func chosen(args []string, part string) bool { return len(args) == 0 || slices.Contains(args, part) }
