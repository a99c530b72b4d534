package cli

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"unbounded-kube.io/machina/internal/aks"
	"unbounded-kube.io/machina/internal/config"
	"unbounded-kube.io/machina/internal/controller"
	"unbounded-kube.io/machina/internal/version"
)

func runController(ctx context.Context, rc *rest.Config, cfg config.Config) error {
	if cfg.AKS.ClusterID == "" {
		return controller.Run(ctx, rc, cfg)
	}
	machines, err := aks.Connect(cfg.AKS.ClusterID)
	if err != nil {
		return err
	}
	return controller.Run(ctx, rc, cfg, aks.Registrar(machines, cfg))
}

func controllerCommand(k *kube) *cobra.Command {
	var (
		configFile string
		verbose    bool
	)
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run the controller, in a cluster or outside one",
		Long:  "Run the controller until it is interrupted. It logs JSON to stderr. docs/config.md describes the config file.",
		Example: `  machina install --external
  machina controller --config machina.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.LoadConfig(configFile)
			if err != nil {
				return err
			}
			level := slog.LevelInfo
			if verbose {
				level-- // and no further: client-go would log the bodies of Secrets
			}
			log := logr.FromSlogHandler(slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
			setLogger(log)
			rc, err := k.config()
			if err != nil {
				return err
			}
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(40) // a burst of joins is mostly garbage, and memory is what a pod is held to
			}
			log.Info("Starting", "version", version.Get().Version)
			if err := runController(cmd.Context(), rc, cfg); cmd.Context().Err() == nil {
				return err
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&configFile, "config", "", "config `file` (default: every key's default)")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "also log each operation and certificate")
	return cmd
}
