package artifact

import (
	"strings"
	"testing"
)

var right, wrong = digestOf([]byte("right")), digestOf([]byte("wrong"))

var checksumFiles = map[string]struct{ text, want string }{
	"a bare digest is the file's":              {right, right},
	"a line of sha256sum needs no newline":     {right + "  runc.amd64", right},
	"binary mode and a folder are passed over": {right + " *release/runc.amd64\n", right},
	"a file saved on Windows reads the same":   {"\ufeff" + strings.ToUpper(right) + "  runc.amd64\r\n\r\n", right},
	"a signed list gives the line of the file": {"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" + wrong + "  runc.amd64.asc\n" + right + "  runc.amd64\n-----BEGIN PGP SIGNATURE-----\n" + wrong + "\n", right},
	"a line may be repeated":                   {strings.Repeat(right+"  runc.amd64\n", 2), right},
	"lines that disagree are refused":          {right + "  runc.amd64\n" + wrong + "  runc.amd64\n", ""},
	"another file's digest is not taken":       {wrong + "  runc.arm64\n", ""},
	"two bare digests are refused":             {right + "\n" + wrong + "\n", ""},
	"a SHA-512 is refused":                     {right + wrong + "  runc.amd64\n", ""},
	"an empty file is refused":                 {"", ""},
}

func TestParseChecksum(t *testing.T) {
	for name, c := range checksumFiles {
		t.Run(name, func(t *testing.T) {
			if got, err := parseChecksum([]byte(c.text), "runc.amd64"); got != c.want || (err == nil) != (c.want != "") {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func FuzzParseChecksum(f *testing.F) {
	for _, c := range checksumFiles {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseChecksum([]byte(text), "runc.amd64")
		if err == nil && (len(got) != 64 || strings.Trim(got, "0123456789abcdef") != "" || !strings.Contains(strings.ToLower(text), got)) {
			t.Errorf("%q is not a digest from the file", got)
		}
		if got, err := parseChecksum([]byte(text+"\n"+right+"  runc.amd64\n"), "runc.amd64"); err == nil && got != right {
			t.Errorf("other text overruled the file's own line with %q", got)
		}
	})
}
