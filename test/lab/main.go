package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"
)

// Options say how to start a lab.
type Options struct {
	// Name is what [Stop] and [Shell] find the lab by. Default: a random one.
	Name string
	// Prepare runs before the lab is entered, with the machine's network and in another process.
	// What it puts in bin is in [Lab.BinDir] afterwards.
	Prepare func(ctx context.Context, bin string) error
}

// A lab is three runs of one program, told apart by stageVariable. The launcher stays outside and
// gathers what needs the network. The keeper is the first process of the lab's namespaces, and cleans
// up when either of the others ends. The worker starts the lab's parts and calls the user's code.
const (
	stageVariable = "MACHINA_LAB_STAGE"
	dirVariable   = "MACHINA_LAB_DIR"

	keeperStage = "keeper"
	workerStage = "worker"
)

// The files that the keeper inherits from the launcher.
const (
	lifelineFD = 3 + iota // the launcher sends a byte when all is prepared, and closes it by ending
	lockFD                // keeps the lab's directory claimed until the keeper has cleaned up
)

// Main starts a lab, calls use inside it, removes the lab and exits. SIGINT and SIGTERM cancel use's
// context. The program is run again with the same arguments, so whatever it does before calling
// Main happens more than once.
func Main(options Options, use func(context.Context, *Lab) error) {
	exit(runStage(options, use))
}

// TestMain is [Main] for a test package: it calls setUp, then runs the tests, all inside the lab.
// Where the lab cannot run it says why and skips the package, or fails if CI is set.
func TestMain(m *testing.M, options Options, setUp func(context.Context, *Lab) error) {
	err := runStage(options, func(ctx context.Context, l *Lab) error {
		if err := setUp(ctx, l); err != nil {
			return err
		}
		// Tests do not watch ctx.
		defer context.AfterFunc(ctx, func() { exit(errors.New("interrupted")) })()
		return exitStatus(m.Run())
	})
	if errors.Is(err, ErrUnsupported) && os.Getenv("CI") == "" && os.Getenv(dirVariable) == "" {
		fmt.Printf("SKIP: %v\n", err)
		err = nil
	}
	exit(err)
}

func runStage(options Options, use func(context.Context, *Lab) error) error {
	stage, dir := os.Getenv(stageVariable), os.Getenv(dirVariable)
	if stage == keeperStage {
		return keep(dir)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Stopping also cancels ctx, which TestMain no longer watches by then.
	defer stop()
	if stage != workerStage {
		return launch(ctx, options)
	}
	l, err := start(ctx, dir)
	if err != nil {
		return err
	}
	return use(ctx, l)
}

// An exitStatus ends a stage whose outcome has been reported already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func statusOf(wait syscall.WaitStatus) exitStatus {
	if wait.Signaled() {
		return exitStatus(128 + int(wait.Signal()))
	}
	return exitStatus(wait.ExitStatus())
}

func exit(err error) {
	var status exitStatus
	if err != nil && !errors.As(err, &status) {
		fmt.Fprintf(os.Stderr, "lab: %v\n", err)
		status = 1
	}
	os.Exit(int(status))
}
