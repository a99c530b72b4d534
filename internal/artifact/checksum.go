package artifact

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
)

var hexDigest = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

// parseChecksum finds a file's SHA-256 in a bare digest or in the output of sha256sum.
// Other lines are passed over: runc wraps its list in a PGP signature.
func parseChecksum(data []byte, name string) (string, error) {
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if hexDigest.MatchString(text) {
		return strings.ToLower(text), nil
	}
	var found string
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) != 2 || !hexDigest.MatchString(fields[0]) || path.Base(strings.TrimPrefix(fields[1], "*")) != name {
			continue
		}
		digest := strings.ToLower(fields[0])
		if found != "" && found != digest {
			return "", fmt.Errorf("gives two different checksums for %s", name)
		}
		found = digest
	}
	if found == "" {
		return "", fmt.Errorf("holds no SHA-256 checksum for %s", name)
	}
	return found, nil
}

// copyAndHash is io.Copy that also returns the SHA-256 of what it copied.
func copyAndHash(to io.Writer, from io.Reader) (size int64, digest string, err error) {
	hash := sha256.New()
	size, err = io.Copy(io.MultiWriter(to, hash), from)
	return size, hex.EncodeToString(hash.Sum(nil)), err
}

func hasDigest(r io.Reader, want string) bool {
	_, got, err := copyAndHash(io.Discard, r)
	return err == nil && got == want
}

func fileHasDigest(name, want string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return hasDigest(file, want)
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
