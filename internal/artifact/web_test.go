package artifact

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"unbounded-kube.io/machina/test/expect"
)

const password = "open-sesame"

func withLogin(url string) string { return strings.Replace(url, "://", "://builder:"+password+"@", 1) }

func TestAMirrorsLoginIsSentAndPassedOnToHosts(t *testing.T) {
	m := newMirror(t)
	url := withLogin(serve(t, http.StripPrefix("/files", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, got, _ := r.BasicAuth(); user != "builder" || got != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		m.ServeHTTP(w, r)
	}))).URL) + "/files"
	if r := get(t, newStore(t, url, t.TempDir()), kubelet); r.URL != url+"/"+kubeletPath {
		t.Errorf("hosts would pull from %s", r.URL)
	}
}

func TestFailuresAreSteadyAndHoldNoCredentials(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		words   string
	}{
		"the login is refused": {status(http.StatusUnauthorized), "401 Unauthorized; check the user and password"},
		"the file is missing":  {status(http.StatusNotFound), "404 Not Found"},
		"the server is broken": {status(http.StatusBadGateway), "502 Bad Gateway"},
		"the content is wrong": {func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, time.Now().String()) }, "does not match"},
		"the body is cut short": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
		}, "the connection was cut"},
		"the connection is reset": {func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_ = conn.(*net.TCPConn).SetLinger(0)
				conn.Close()
			}
		}, "the connection was cut"},
		"the file is too large": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(maxDownloadSize+1))
		}, "larger than the 1 GiB"},
		"signed redirects never end": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.URL.Path+"?signature="+password+strconv.Itoa(time.Now().Nanosecond()), http.StatusFound)
		}, "redirects without end"},
	} {
		t.Run(name, func(t *testing.T) {
			wantSteadyFailure(t, withLogin(serve(t, newMirror(t).withKubelet(c.handler)).URL), c.words)
		})
	}
	t.Run("the certificate is not trusted", func(t *testing.T) {
		wantSteadyFailure(t, withLogin(serveTLS(t, newMirror(t)).URL), "unknown authority")
	})
}

func wantSteadyFailure(t *testing.T, url, words string) {
	t.Helper()
	s := newStore(t, url, t.TempDir())
	s.failureMemory = 0
	_, first := s.Get(t.Context(), kubelet)
	wantUnavailable(t, first, words)
	_, second := s.Get(t.Context(), kubelet)
	wantUnavailable(t, second, first.Error())
	if text := first.Error(); strings.Contains(text, password) || strings.Contains(text, "builder") {
		t.Errorf("the credentials are in %q", text)
	}
	wantEmpty(t, string(s.cache))
}

func serveTLS(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func TestABadMirrorURLIsRefusedWithoutBeingRepeated(t *testing.T) {
	for _, url := range []string{
		"https://builder:" + password + "%zz@mirror.example",
		"https://builder:12/" + password + "@mirror.example",
		"https://builder:#" + password + "@mirror.example",
		"https://mirror.example?token=" + password,
		"ftp://builder:" + password + "@mirror.example",
		"builder:" + password + "@mirror.example/files",
	} {
		if _, err := NewStore(url, t.TempDir()); err == nil || strings.Contains(err.Error(), password) {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestARedirectIsFollowedButNotOutOfTLS(t *testing.T) {
	storage := serve(t, newMirror(t))
	redirect := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusFound)
	})
	wantIntact(t, get(t, newStore(t, serve(t, redirect).URL, t.TempDir()), kubelet))

	secure := serveTLS(t, redirect)
	s := newStore(t, secure.URL, t.TempDir())
	s.source.(*web).client.Transport = secure.Client().Transport
	_, err := s.Get(t.Context(), kubelet)
	wantUnavailable(t, err, "from https to plain http")
}

func TestAnArchiveLabelledAsGzipEncodedKeepsItsDigest(t *testing.T) {
	m := newMirror(t)
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		m.ServeHTTP(w, r)
	}))
	wantIntact(t, get(t, newStore(t, server.URL, t.TempDir()), cni))
}

func TestAnAnswerWithoutALengthIsCutAtTheLimit(t *testing.T) {
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, 2*maxChecksumSize))
	}))
	wantSteadyFailure(t, server.URL, "larger than the 64 KiB")
}

func TestADownloadEndsOnlyWhenItStalls(t *testing.T) {
	const stall = time.Second
	drip := func(w http.ResponseWriter, data []byte) {
		for piece := range slices.Chunk(data, len(content("kubelet"))/30) {
			_, _ = w.Write(piece)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(stall / 20)
		}
	}
	for name, c := range map[string]struct {
		send   []byte
		stalls bool
	}{
		"one that takes longer than the limit arrives": {content("kubelet"), false},
		"one that never begins ends":                   {nil, true},
		"one that stops halfway ends":                  {content("kubelet")[:100], true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStore(t, serve(t, newMirror(t).withKubelet(func(w http.ResponseWriter, r *http.Request) {
				if drip(w, c.send); c.stalls {
					<-r.Context().Done()
				}
			})).URL, t.TempDir())
			s.source.(*web).stall = stall
			if _, err := s.Get(t.Context(), kubelet); c.stalls {
				wantUnavailable(t, err, "nothing arrived for 1s")
			} else {
				expect.NoError(t, err)
			}
		})
	}
}
