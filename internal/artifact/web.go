package artifact

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"
)

// web is upstream itself, or a mirror at a URL.
type web struct {
	mirror *url.URL // nil for upstream
	client *http.Client
	// stall is the only deadline: a slow link may take as long as it needs.
	stall time.Duration
}

func newWeb(mirror *url.URL) *web {
	return &web{mirror: mirror, stall: time.Minute, client: &http.Client{
		// Some servers label a .tar.gz as gzip-encoded, and decoding it would change its digest.
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true},
		CheckRedirect: checkRedirect,
	}}
}

// checkRedirect keeps a download on TLS, which is all that vouches for its checksum.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("it redirects from https to plain http")
	}
	if len(via) >= 10 {
		return errors.New("it redirects without end")
	}
	return nil
}

func (w *web) url(file string) *url.URL {
	if w.mirror == nil {
		u, _ := url.Parse("https://" + file) // Ref.upstream makes only plain paths
		return u
	}
	return w.mirror.JoinPath(file)
}

func (w *web) pullURL(file string) string { return w.url(file).String() }

func (w *web) locate(file string) string {
	u := w.url(file)
	u.User = nil
	return u.String()
}

func (w *web) open(ctx context.Context, file string, limit int64) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	t := &transfer{ctx: ctx, cancel: cancel, where: w.locate(file), limit: limit, stall: w.stall}
	t.watchdog = time.AfterFunc(w.stall, func() { cancel(fmt.Errorf("nothing arrived for %s", w.stall)) })
	if err := w.request(t); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (w *web) request(t *transfer) error {
	request, err := http.NewRequestWithContext(t.ctx, http.MethodGet, t.where, nil)
	if err != nil {
		return err
	}
	if w.mirror != nil && w.mirror.User != nil {
		password, _ := w.mirror.User.Password()
		request.SetBasicAuth(w.mirror.User.Username(), password)
	}
	response, err := w.client.Do(request) //nolint:bodyclose // the transfer closes it
	if err != nil {
		return t.failed(err)
	}
	t.body = response.Body
	if code := response.StatusCode; code != http.StatusOK {
		return fmt.Errorf("%s answered %d %s; %s", t.where, code, http.StatusText(code), w.remedy(code))
	}
	if response.ContentLength > t.limit {
		return tooLarge(t.where, t.limit)
	}
	return nil
}

const remedyNetwork = "check the network and HTTPS_PROXY, or set artifacts.mirror to a mirror within reach"

func (w *web) remedy(status int) string {
	switch {
	case status == http.StatusNotFound && w.mirror == nil:
		return "check that this version has been released"
	case status == http.StatusNotFound:
		return remedyNotInMirror
	case w.mirror != nil && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		return "check the user and password in the mirror's URL"
	}
	return "if that lasts, " + remedyNetwork
}

// transfer is a response's body that ends when it stalls or passes its limit.
type transfer struct {
	ctx         context.Context
	cancel      context.CancelCauseFunc
	watchdog    *time.Timer
	stall       time.Duration
	where       string
	body        io.ReadCloser
	read, limit int64
}

func (t *transfer) Read(p []byte) (int, error) {
	t.watchdog.Reset(t.stall)
	n, err := t.body.Read(p)
	t.watchdog.Stop()
	if t.read += int64(n); t.read > t.limit {
		return 0, tooLarge(t.where, t.limit)
	}
	if err != nil && err != io.EOF {
		return n, t.failed(err)
	}
	return n, err
}

func (t *transfer) Close() error {
	t.watchdog.Stop()
	defer t.cancel(nil)
	if t.body == nil {
		return nil
	}
	return t.body.Close()
}

func (t *transfer) failed(err error) error {
	if t.ctx.Err() != nil {
		err = context.Cause(t.ctx)
	}
	return fmt.Errorf("download %s: %w; %s", t.where, steadyCause(err), remedyNetwork)
}

// steadyCause strips an error of what differs from one try to the next:
// local ports, the time, temporary names and the signed URLs of redirects.
func steadyCause(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("the name %s does not resolve", dns.Name)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return errors.New("the server's certificate has expired or is not valid yet")
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return errors.New("the server's certificate is signed by an unknown authority (SSL_CERT_FILE can name one)")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
		return errors.New("the connection was cut")
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
