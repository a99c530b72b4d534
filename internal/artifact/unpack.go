package artifact

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	maxUnpackedSize = 2 << 30
	maxMembers      = 256
)

var (
	// plainMember is a path that cannot leave its folder, and is neither an option nor a pattern to a host's tar.
	plainMember = regexp.MustCompile(`^(\./)?([A-Za-z0-9][A-Za-z0-9._-]{0,99}/)?[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)
	paperwork   = regexp.MustCompile(`(?i)^(readme|licen[cs]e|notice|changelog)|\.(md|txt)$`)
)

// unpack writes the programs of a .tar.gz into dir, flat, and returns them by name.
// It only ever creates plain files, so no member can lead another one elsewhere.
func unpack(archive io.Reader, l *layout, dir string) ([]File, error) {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return nil, err
	}
	// Sizes in headers miss the headers themselves, and the stream's length misses the holes in sparse files.
	members := tar.NewReader(io.LimitReader(unzipped, maxUnpackedSize))
	room := int64(maxUnpackedSize)
	var files []File
	for count := 1; ; count++ {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return l.complete(files)
		} else if err != nil {
			return nil, err
		}
		if room -= header.Size; room < 0 || count > maxMembers {
			return nil, fmt.Errorf("it holds more than %d GiB or %d files", maxUnpackedSize>>30, maxMembers)
		}
		if !filepath.IsLocal(header.Name) {
			return nil, fmt.Errorf("its member %.100q points outside it", header.Name)
		}
		if !l.wants(header) {
			continue
		}
		file := File{Name: path.Base(header.Name), Member: header.Name}
		if header.Typeflag != tar.TypeReg || !plainMember.MatchString(header.Name) {
			return nil, fmt.Errorf("its member %.100q is not a plain file with a plain name", header.Name)
		}
		if holds(files, file.Name) {
			return nil, fmt.Errorf("it holds %s twice", file.Name)
		}
		if file.Size, file.SHA256, err = writeMember(filepath.Join(dir, file.Name), members); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
}

func (l *layout) wants(header *tar.Header) bool {
	name := path.Base(header.Name)
	switch {
	case header.Typeflag == tar.TypeDir || path.Dir(path.Clean(header.Name)) != l.dir:
		return false
	case len(l.programs) > 0:
		return slices.Contains(l.programs, name)
	}
	return header.Mode&0o111 != 0 && !strings.HasPrefix(name, ".") && !paperwork.MatchString(name)
}

func (l *layout) complete(files []File) ([]File, error) {
	for _, program := range l.programs {
		if !holds(files, program) {
			return nil, fmt.Errorf("it lacks %s", path.Join(l.dir, program))
		}
	}
	if len(files) == 0 {
		return nil, errors.New("it holds no program")
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

func holds(files []File, name string) bool {
	return slices.ContainsFunc(files, func(f File) bool { return f.Name == name })
}

func writeMember(name string, content io.Reader) (size int64, digest string, err error) {
	file, err := os.Create(name)
	if err != nil {
		return 0, "", err
	}
	size, digest, err = copyAndHash(file, content)
	return size, digest, errors.Join(err, file.Close())
}
