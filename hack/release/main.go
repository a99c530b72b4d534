// Command release builds what is handed to users, from the module in the current directory.
// `make image` and `make dist` call it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"strings"
)

const versionVariable = "unbounded-kube.io/machina/internal/version.release"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// A version ends up in file names, linker flags and an image's tag.
var validVersion = regexp.MustCompile(`^\w[\w.+-]{0,127}$`)

func run(ctx context.Context, args []string, out io.Writer) error {
	if len(args) == 0 || args[0] != "image" && args[0] != "dist" {
		return errors.New("usage: release image|dist -version VERSION [flags]")
	}
	flags := flag.NewFlagSet(args[0], flag.ContinueOnError)
	version := flags.String("version", "", "what `machina version` reports")
	var job interface {
		build(ctx context.Context, version, scratch string, out io.Writer) error
	}
	if args[0] == "image" {
		job = newImageJob(flags)
	} else {
		job = newDistJob(flags)
	}
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	if !validVersion.MatchString(*version) {
		return fmt.Errorf("%q is not a version; set one, such as VERSION=v1.0.0", *version)
	}
	scratch, err := os.MkdirTemp("", "machina-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	return job.build(ctx, *version, scratch, out)
}

// compile builds static programs into dir.
func compile(ctx context.Context, goos, goarch, version, packages, dir string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-ldflags", "-s -w -X "+versionVariable+"="+version, "-o", dir+"/", packages)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s for %s/%s: %w\n%s", packages, goos, goarch, err, output)
	}
	return nil
}

// list splits at commas and spaces, and drops repeats.
func list(text string) []string {
	return slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(text, ",", " "))))
}
