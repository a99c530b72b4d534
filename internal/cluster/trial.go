package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

const (
	trialTimeout = time.Minute
	// trialTokenLife leaves room for a clock that is behind the API server's.
	trialTokenLife = 15 * time.Minute
	refusalMemory  = 10 * time.Second
	// callTimeout is how long an endpoint that drops packets delays the first join.
	callTimeout = 5 * time.Second
	// tokenLag is how long the API server's cache may take to learn of a new token.
	tokenLag = 3 * time.Second
)

// trial is what a throwaway token found out.
type trial struct {
	// unreachable is why this process could not call the hosts' endpoint, and called its own instead.
	unreachable error
	// anyName is set where Kubernetes approves a token's request for whatever node name.
	anyName bool
}

// Accepted reports whether a host could join with a minted token. Success is remembered for good and
// failure briefly, and concurrent callers share one try.
func (t *Tokens) Accepted(ctx context.Context) error {
	_, err := t.accepted.get(ctx)
	return err
}

func (t *Tokens) try(ctx context.Context) (result trial, err error) {
	secret, token, err := newToken("", "Tests that the cluster takes tokens.", trialTokenLife, tokenGroup)
	if err != nil {
		return result, err
	}
	created, err := t.secrets.Create(ctx, secret, metav1.CreateOptions{})
	if err != nil {
		// The Secret's name is random, and would make every report of the same fault a new one.
		return result, requestFailed("create a bootstrap token in kube-system", withoutText(err, secret.Name))
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		_, _ = t.delete(ctx, secretRef{created.Name, created.UID}) // It joins no Machine, and expires.
	}()

	route := t.info.hostsRoute()
	mayAsk, anyName, err := rightsOf(ctx, route, token)
	if unreachable(err) {
		result.unreachable = steadyCause(err)
		if route = t.info.ownRoute; route == nil {
			return result, nil
		}
		mayAsk, anyName, err = rightsOf(ctx, route, token)
	}
	if err != nil {
		return result, t.info.explainRefusal(route.Host, err)
	}
	result.anyName = anyName
	if !mayAsk {
		return result, clusterError("a bootstrap token may not ask for a certificate; " +
			"run `machina install`, which binds group system:bootstrappers to ClusterRole system:node-bootstrapper")
	}
	return result, nil
}

func withoutText(err error, text string) error {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status.ErrStatus.Message = strings.ReplaceAll(status.ErrStatus.Message, text, "bootstrap-token-*")
	}
	return err
}

// hostsRoute has the address and the CA that hosts get, and this process's way onto the network.
func (c ClusterInfo) hostsRoute() *rest.Config {
	route := &rest.Config{Host: c.APIServer, TLSClientConfig: rest.TLSClientConfig{CAData: c.CACert}}
	if c.ownRoute != nil {
		route.Dial, route.Proxy = c.ownRoute.Dial, c.ownRoute.Proxy
	}
	return route
}

// rightsOf asks the API server what the token may do, which changes nothing and needs no right.
func rightsOf(ctx context.Context, route *rest.Config, token string) (mayAsk, anyName bool, err error) {
	route = rest.CopyConfig(route)
	route.BearerToken, route.Timeout, route.QPS, route.RateLimiter = token, callTimeout, -1, nil
	httpClient, err := rest.HTTPClientFor(route)
	if err != nil {
		return false, false, err
	}
	defer utilnet.CloseIdleConnectionsFor(httpClient.Transport)
	client, err := authorizationclient.NewForConfigAndClient(route, httpClient)
	if err != nil {
		return false, false, err
	}
	mayCreate := func(subresource string) (bool, error) {
		review, err := client.SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: createCSR(subresource)},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	}

	// Each call waits for the token: behind a load balancer, the next may reach another API server.
	patiently := func(subresource string) (bool, error) {
		giveUp := time.Now().Add(tokenLag)
		for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
			allowed, err := mayCreate(subresource)
			if !apierrors.IsUnauthorized(err) || time.Now().After(giveUp) {
				return allowed, err
			}
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return false, ctx.Err()
			}
		}
	}
	if mayAsk, err = patiently(""); err != nil {
		return false, false, err
	}
	anyName, err = patiently("nodeclient")
	return mayAsk, anyName, err
}

func createCSR(subresource string) *authorizationv1.ResourceAttributes {
	return &authorizationv1.ResourceAttributes{
		Verb: "create", Group: certificatesv1.GroupName, Resource: "certificatesigningrequests", Subresource: subresource,
	}
}

// unreachable tells a call that got no answer from one that got a wrong answer.
func unreachable(err error) bool {
	_, unanswered := errors.AsType[*url.Error](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	return unanswered && !badCertificate && !notTLS(err)
}

func notTLS(err error) bool {
	_, garbled := errors.AsType[tls.RecordHeaderError](err)
	return garbled || errors.Is(err, http.ErrSchemeMismatch)
}

func (c ClusterInfo) explainRefusal(server string, err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return clusterError("the certificate of %s is not signed by the CA that hosts would get; "+
			"set cluster.caFile to the CA that signed it, or apiServerEndpoint to another address of the API server", server)
	}
	if mismatch, ok := errors.AsType[x509.HostnameError](err); ok {
		names := mismatch.Certificate.DNSNames
		for _, ip := range mismatch.Certificate.IPAddresses {
			names = append(names[:len(names):len(names)], ip.String())
		}
		return clusterError("the certificate of %s is for %s, not for %s; set apiServerEndpoint to one of those, or add it to the certificate",
			server, strings.Join(names, ", "), mismatch.Host)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return clusterError("the certificate of %s is valid only from %s to %s; renew it, or set the controller's clock",
			server, invalid.Cert.NotBefore.UTC().Format(time.RFC3339), invalid.Cert.NotAfter.UTC().Format(time.RFC3339))
	}
	switch {
	case apierrors.IsUnauthorized(err) && c.ProviderName() == EKS:
		return clusterError("%s refuses bootstrap tokens, as EKS does; outside hosts can join it only as EKS Hybrid Nodes", server)
	case apierrors.IsUnauthorized(err):
		return clusterError("%s refuses a fresh bootstrap token; start kube-apiserver with --enable-bootstrap-token-auth, "+
			"or, if that address is a proxy or another cluster, set apiServerEndpoint", server)
	case notTLS(err), apierrors.IsNotFound(err), apierrors.IsMethodNotSupported(err):
		return clusterError("%s does not answer like an API server; set apiServerEndpoint", server)
	}
	return clusterError("cannot try a bootstrap token at %s: %w", server, steadyCause(err))
}
