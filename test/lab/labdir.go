package lab

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// A labRecord is what other processes need to know of a lab. Its PIDs are the machine's.
type labRecord struct {
	LauncherPID, KeeperPID int
	Cgroups                cgroups
}

func (r labRecord) write(dir string) error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(dir, "lab.json"), content)
}

func readRecord(dir string) (record labRecord, err error) {
	content, err := os.ReadFile(filepath.Join(dir, "lab.json"))
	if err != nil {
		return record, err
	}
	return record, json.Unmarshal(content, &record)
}

func checkName(kind, name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q cannot name a %s: use up to 63 lower-case letters, digits and inner hyphens", name, kind)
	}
	return nil
}

// claimDir makes a lab's directory. The lab counts as running while a process has claim open.
func claimDir(ctx context.Context, name string) (dir string, claim *os.File, err error) {
	if name == "" {
		name = "lab-" + strings.ToLower(rand.Text()[:8])
	}
	if err := checkName("lab", name); err != nil {
		return "", nil, err
	}
	labs, err := cacheDir("labs")
	if err != nil {
		return "", nil, err
	}
	// Without this, a directory made and not yet claimed would look abandoned.
	turn, err := lock(ctx, labs+".lock")
	if err != nil {
		return "", nil, err
	}
	defer turn.Close()
	removeAbandoned(labs)

	dir = filepath.Join(labs, name)
	if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
		return "", nil, fmt.Errorf("a lab named %s is running: take it down, or choose another name", name)
	} else if err != nil {
		return "", nil, err
	}
	if claim, err = tryClaim(dir); claim == nil {
		return "", nil, errors.Join(fmt.Errorf("cannot claim %s", dir), err)
	}
	return dir, claim, os.Mkdir(filepath.Join(dir, "bin"), 0o755)
}

// tryClaim returns nil if the lab in dir is running.
func tryClaim(dir string) (*os.File, error) {
	claim, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if free, err := tryLock(claim); !free {
		claim.Close()
		return nil, err
	}
	return claim, nil
}

// removeAbandoned removes labs whose launcher and keeper both died, as in a power cut.
func removeAbandoned(labs string) {
	entries, _ := os.ReadDir(labs) // making the new lab reports what is wrong with the directory
	for _, entry := range entries {
		dir := filepath.Join(labs, entry.Name())
		if claim, _ := tryClaim(dir); claim != nil {
			if err := removeLab(dir, claim); err != nil {
				fmt.Fprintf(os.Stderr, "lab: %v\n", err)
			}
			claim.Close()
		}
	}
}

// removeLab removes the files and cgroups of a lab whose processes have ended, unless that is done.
func removeLab(dir string, claim *os.File) error {
	claimed, err := claim.Stat()
	if err != nil {
		return err
	}
	if current, _ := os.Stat(dir); !os.SameFile(claimed, current) {
		return nil
	}
	// A lab that got no record got no cgroups either.
	record, _ := readRecord(dir)
	if err = record.Cgroups.remove(); err == nil {
		err = os.RemoveAll(dir)
	}
	if err != nil {
		return fmt.Errorf("remove lab %s: %w", filepath.Base(dir), err)
	}
	return nil
}
