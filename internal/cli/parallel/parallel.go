// Package parallel works on several items at a time, and goes on after a failure.
package parallel

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Map returns a result and an error for each item, in the items' order.
func Map[T, R any](items []T, atOnce int, do func(i int, item T) (R, error)) ([]R, []error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, item := range items {
		group.Go(func() error {
			results[i], errs[i] = do(i, item)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return results, errs
}

// Lines is Map for work that yields a line to print.
func Lines[T any](items []T, do func(T) (string, error)) ([]string, error) {
	lines, errs := Map(items, 8, func(_ int, item T) (string, error) { return do(item) })
	return lines, JoinSome(errs)
}

// JoinSome is errors.Join, but keeps thousands of failures from filling the screen.
func JoinSome(errs []error) error {
	const shown = 20
	errs = slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
	if len(errs) > shown {
		errs = append(errs[:shown], fmt.Errorf("and %d more", len(errs)-shown))
	}
	return errors.Join(errs...)
}
