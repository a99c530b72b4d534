package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"sync"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"unbounded-kube.io/machina/api/v1alpha3"
	"unbounded-kube.io/machina/internal/artifact"
	"unbounded-kube.io/machina/internal/cluster"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/goal"
	"unbounded-kube.io/machina/internal/logs"
	"unbounded-kube.io/machina/internal/metrics"
	"unbounded-kube.io/machina/internal/provision"
	"unbounded-kube.io/machina/internal/reach"
	"unbounded-kube.io/machina/internal/reconcile/csr"
	"unbounded-kube.io/machina/internal/reconcile/machine"
	"unbounded-kube.io/machina/internal/reconcile/nodes"
	"unbounded-kube.io/machina/internal/reconcile/operation"
	"unbounded-kube.io/machina/internal/reconcile/pool"
)

var registerMetrics = sync.OnceFunc(func() { ctrlmetrics.Registry.MustRegister(metrics.All()...) })

// Scheme knows Kubernetes' kinds and machina's.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1alpha3.AddToScheme(scheme))
	return scheme
}

// Extension adds a reconciler to the manager.
type Extension func(mgr ctrl.Manager, currentDefaults func(context.Context) (goal.Defaults, error)) error

// Run is the controller. It returns when ctx ends, or when it loses the lease.
// Jobs on hosts run on, and the next controller takes them up.
func Run(ctx context.Context, rc *rest.Config, cfg config.Config, extensions ...Extension) error {
	// Only a Deployment sets POD_NAME. Its replicas must not all act, even with a config file that an overlay replaced.
	cfg.EnableLeaderElection = cfg.EnableLeaderElection || os.Getenv("POD_NAME") != ""
	for {
		// Any step can be cut, so starting over is the safe way to take up a new address, CA or DNS.
		if err := run(ctx, rc, cfg, nil, append([]Extension{pool.Setup, operation.Setup}, extensions...)); !errors.Is(err, errClusterChanged) {
			return err
		}
		ctrl.LoggerFrom(ctx).Info("The cluster has changed; starting over")
	}
}

var errClusterChanged = errors.New("the cluster has changed")

// RunJoins is a controller that joins the named Machines and does nothing else. It acts only while no other does.
func RunJoins(ctx context.Context, rc *rest.Config, cfg config.Config, names []string, extensions ...Extension) error {
	cfg.EnableLeaderElection, cfg.MetricsAddr, cfg.ProbeAddr = true, "0", "0"
	return run(ctx, rc, cfg, append([]string{}, names...), extensions)
}

func run(ctx context.Context, rc *rest.Config, cfg config.Config, only []string, extensions []Extension) error {
	rc = rest.CopyConfig(rc)
	rc.QPS = -1 // the API server's priority and fairness does the limiting
	kube, err := kubernetes.NewForConfig(rc)
	if err != nil {
		return err
	}
	info, err := cluster.ResolveClusterInfo(ctx, kube, rc, cfg)
	if err != nil {
		return err
	}
	ctrl.LoggerFrom(ctx).Info("Resolved the cluster", "apiServer", info.APIServer, "version", info.Version, "dns", info.DNS, "provider", info.ProviderName())
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		if only == nil && cluster.AwaitChange(ctx, kube, rc, cfg, info) {
			stop(errClusterChanged)
		}
	}()
	store, err := artifact.NewStore(cfg.Artifacts.Mirror, cfg.Artifacts.CacheDir)
	if err != nil {
		return err
	}
	store.Limit = cfg.Artifacts.CacheSize
	var lock resourcelock.Interface
	if only != nil {
		lock = newJoinLock(kube)
	}
	mgr, err := newManager(ctx, rc, cfg, lock)
	if err == nil && only == nil {
		_, err = mgr.GetRESTMapper().RESTMapping(v1alpha3.GroupVersion.WithKind("MachineOperation").GroupKind())
	}
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the cluster lacks machina's CRDs, or has an older release's; run `machina install --external` first: %w", err)
	} else if err != nil {
		return err
	}

	dialer := reach.NewDialer(reach.Options{ProbeTimeout: cfg.TCPProbeTimeout, ConnectTimeout: cfg.SSHConnectTimeout})
	defer dialer.Close()
	peers := provision.NewPeers(peerDirectory{cached: mgr.GetClient(), live: mgr.GetAPIReader(), only: only})
	tokens, versions := cluster.NewTokens(kube, info), cluster.NewVersions(kube)
	machines := &machine.Reconciler{
		Config: cfg, Cluster: info, Clock: clock.RealClock{}, Kube: kube, Tokens: tokens, Versions: versions,
		Joins: csr.NewJoins(), PodName: os.Getenv("POD_NAME"), Only: only,
		Provisioner: &provision.MachineProvisioner{Config: cfg, Cluster: info, Dialer: dialer, Store: store, Peers: peers, Tokens: tokens, Versions: versions, Kube: kube},
	}
	if err := machines.Setup(ctx, mgr); err != nil {
		return err
	}
	if err := csr.Setup(mgr, info, machines.Joins, cfg.MaxConcurrentReconciles); err != nil {
		return err
	}
	currentDefaults := func(ctx context.Context) (goal.Defaults, error) {
		server, err := versions.Server(ctx)
		return goal.CurrentDefaults(server, info, cfg), err
	}
	for _, setUp := range extensions {
		if err := setUp(mgr, currentDefaults); err != nil {
			return err
		}
	}
	registerMetrics()
	if !cfg.EnableLeaderElection {
		defer showPresence(ctx, kube)()
	}
	if err := mgr.Start(ctx); !errors.Is(context.Cause(ctx), errClusterChanged) {
		return err
	}
	return errClusterChanged
}

// newManager takes a nil lock for the usual one.
func newManager(ctx context.Context, rc *rest.Config, cfg config.Config, lock resourcelock.Interface) (ctrl.Manager, error) {
	ours, notALog := map[string]cache.Config{v1alpha3.Namespace: {}}, fields.OneTermNotEqualSelector("type", string(logs.SecretType))
	mgr, err := ctrl.NewManager(rc, ctrl.Options{
		Scheme: Scheme(),
		Logger: ctrl.LoggerFrom(ctx),
		Cache: cache.Options{
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject: map[client.Object]cache.ByObject{
				&v1alpha3.Machine{}: {},
				&corev1.Secret{}:    {Namespaces: maps.Clone(ours), Field: notALog},
				&corev1.ConfigMap{}: {Namespaces: ours},
				&corev1.Node{}:      {Transform: nodes.Trim},
				&certificatesv1.CertificateSigningRequest{}: {Transform: csr.Transform},
			},
		},
		Controller:              ctrlconfig.Controller{SkipNameValidation: new(true)}, // a process may call Run again
		Metrics:                 metricsserver.Options{BindAddress: cfg.MetricsAddr},
		HealthProbeBindAddress:  cfg.ProbeAddr,
		GracefulShutdownTimeout: new(5 * time.Second),

		LeaderElection:                      cfg.EnableLeaderElection,
		LeaderElectionID:                    v1alpha3.LeaderLease,
		LeaderElectionNamespace:             v1alpha3.Namespace,
		LeaderElectionReleaseOnCancel:       true,
		LeaderElectionResourceLockInterface: lock,
	})
	if err != nil {
		return nil, err
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return nil, err
	}
	return mgr, mgr.AddReadyzCheck("cache", func(r *http.Request) error {
		if !mgr.GetCache().WaitForCacheSync(r.Context()) {
			return context.Cause(r.Context())
		}
		return nil
	})
}
