package artifact

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"unbounded-kube.io/machina/test/expect"
)

// use gets a release as an operation on a host does.
func use(t *testing.T, s *Store, ref Ref) *Release {
	t.Helper()
	defer s.Hold(ref)()
	return get(t, s, ref)
}

func cacheSize(s *Store) int64 {
	_, total := s.cache.usages()
	return total
}

func wantCached(t *testing.T, s *Store, want ...*Release) {
	t.Helper()
	entries, _ := s.cache.usages()
	for _, r := range want {
		if !r.present() {
			t.Errorf("%s has been removed", r.Ref)
		}
	}
	for _, u := range entries {
		if !slices.ContainsFunc(want, func(r *Release) bool { return r.dir == u.entry }) {
			t.Errorf("%s is still there", filepath.Base(u.entry))
		}
	}
}

func TestTheReleaseThatWasUsedLeastRecentlyGoesFirstEvenAfterARestart(t *testing.T) {
	m, dir := newMirror(t), t.TempDir()
	before := newStore(t, m.dir, dir)
	first := use(t, before, kubelet)
	use(t, before, runcARM)
	use(t, before, kubelet)

	s := newStore(t, m.dir, dir)
	s.Limit = cacheSize(s)
	wantCached(t, s, first, use(t, s, runc))
}

func TestAHeldReleaseStaysUntilItsLastUserIsDone(t *testing.T) {
	s := newStore(t, newMirror(t).dir, t.TempDir())
	s.Limit = 1
	one, other := s.Hold(kubelet), s.Hold(kubelet)
	held := get(t, s, kubelet)
	use(t, s, containerd)
	one()
	one()
	use(t, s, runc)
	wantCached(t, s, held)
	wantIntact(t, held)

	other()
	wantCached(t, s)
	defer s.Hold(kubelet)()
	wantIntact(t, get(t, s, kubelet))
}

func TestAReleaseThatAnotherStoreHoldsStays(t *testing.T) {
	m, dir := newMirror(t), t.TempDir()
	s, other := newStore(t, m.dir, dir), newStore(t, m.dir, dir)
	s.Limit = 1
	done := other.Hold(kubelet)
	held := get(t, other, kubelet)
	use(t, s, runc)
	wantCached(t, s, held)

	done()
	use(t, s, runc)
	wantCached(t, s)
}

func TestADownloadTrimsTheCacheButNotItself(t *testing.T) {
	s := newStore(t, newMirror(t).dir, t.TempDir())
	s.Limit = 1
	get(t, s, cni)
	wantCached(t, s, get(t, s, kubelet))
}

func TestCompressedCopiesCountTowardsTheLimit(t *testing.T) {
	s := newStore(t, newMirror(t).dir, t.TempDir())
	use(t, s, runc)
	newer := use(t, s, kubelet)
	s.Limit = cacheSize(s)
	done := s.Hold(kubelet)
	wantIntact(t, newer)
	done()
	wantCached(t, s, newer)
}

func TestTrimmingLeavesWhatIsNotARelease(t *testing.T) {
	dir := t.TempDir()
	theirs := filepath.Join(dir, "kubelet-1.34.3", "kubelet")
	expect.NoError(t, os.Mkdir(filepath.Dir(theirs), 0o755))
	expect.NoError(t, os.WriteFile(theirs, content("theirs"), 0o644))
	s := newStore(t, newMirror(t).dir, dir)
	s.Limit = 1
	if use(t, s, kubelet).present() {
		t.Error("the release is still there")
	}
	_, err := os.Stat(theirs)
	expect.NoError(t, err)
}
