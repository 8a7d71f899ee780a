package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"stowage/internal/analysis/loaded"
	"stowage/internal/daemon/alert"
	"stowage/internal/daemon/autosize"
	"stowage/internal/daemon/history"
	"stowage/internal/daemon/watch"
	"stowage/internal/web"
)

// watchFlags are all the flags of watch.
type watchFlags struct {
	in                                input
	use                               usageFlags
	alerts                            alertFlags
	autosize                          autosizeFlags
	options                           watch.Options
	listen, metricsListen, dir, token string
	costJump                          int
}

func newWatch() *cobra.Command {
	var f watchFlags
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Keep the answers current for a live cluster: metrics, alerts and trends",
		Long: `Follow a live cluster, and rehearse it again whenever it changes: the loss of each
node and zone, each drain, and each workload's headroom. The answers go to /metrics,
to the page of serve, to a history for stowage trends, and as alerts to wherever the
flags say. It runs until it is stopped, and only reads unless --auto-rightsize is given.

On any address but loopback, --listen needs a token of at least 16 characters in
$` + serveTokenVariable + `. --metrics-listen needs none.`,
		Example: `  stowage watch --live
  stowage watch --context prod --prometheus http://localhost:9090 --alertmanager http://localhost:9093`,
		Args: cobra.NoArgs,
		// It runs for months under a memory limit, where Go's default collection keeps its size level.
		// Each core rehearses on its own copy of the cluster, so a fixed number keeps the memory the same on any machine.
		PersistentPreRun: runtimeTuning{maxProcs: 2}.apply,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, log, stop := asDaemon(cmd)
			defer stop()
			return f.run(ctx, cmd, log)
		},
	}
	flags, o := cmd.Flags(), &f.options
	flags.SortFlags = false
	f.in.live.addFlags(cmd)
	flags.StringArrayVarP(&f.in.paths, "filename", "f", nil,
		"also read `PATH`, such as a scheduler profile or rules for custom resources (repeatable)")
	f.in.addPriceFlags(cmd)
	f.in.addKubeVersionFlag(cmd)
	flags.StringVar(&o.Cluster, "cluster", "", "call the cluster `NAME` in alerts and the history (default: its context's)")
	flags.StringVar(&f.dir, "data", "", "keep the history and the state of alerts in `DIR` (default: the user's data folder)")
	flags.StringVar(&f.listen, "listen", defaultAddress, "serve the page, /metrics, /healthz and /readyz on `HOST:PORT`")
	flags.StringVar(&f.metricsListen, "metrics-listen", "", "serve the last three on `HOST:PORT` too")
	flags.DurationVar(&o.Interval, "interval", 30*time.Second, "look for changes every `SPAN`")
	addJudgementFlags(flags, &o.NodeDeleted, &o.Strict)
	f.use.addFlags(cmd)
	f.in.addIgnoreLeftOutFlag(cmd)
	flags.DurationVar(&o.AlertAfter, "alert-after", 2*time.Minute, "send an alert, and its resolve, once it has been so for `SPAN`")
	flags.IntVar(&f.costJump, "cost-jump", 25, "send an alert when the cost is `PERCENT` above the usual; 0 never does")
	f.alerts.addFlags(cmd)
	f.autosize.addFlags(cmd)
	return cmd
}

func (f *watchFlags) check(cmd *cobra.Command) error {
	o := &f.options
	if err := checkNotEmpty("value", cmd.Flag("cluster"), cmd.Flag("data"), cmd.Flag("metrics-listen")); err != nil {
		return err
	}
	switch {
	case !f.in.live.given():
		return errors.New("say which cluster to watch, with --live, --kubeconfig FILE or --context NAME")
	case o.Interval < time.Second || o.Interval > 5*time.Minute:
		return errors.New("--interval takes from 1s to 5m")
	case o.AlertAfter < 0:
		return errors.New("--alert-after takes a span from 0s")
	case f.costJump < 0:
		return errors.New("--cost-jump takes a percentage from 0")
	case len(o.Cluster) > 253 || !utf8.ValidString(o.Cluster) || strings.ContainsFunc(o.Cluster, unicode.IsControl):
		return errors.New("--cluster takes a name on one line, of at most 253 bytes")
	case f.autosize.enabled && !f.use.given():
		return errors.New("--auto-rightsize needs measured use: give --prometheus URL")
	case f.use.source.File == "-":
		return errors.New("--usage is read again every hour, so it cannot be standard input")
	}
	return cmp.Or(f.use.check(cmd), checkAddress(f.listen, f.token))
}

// prepare finds all that is wrong with the command before anything is made or sent.
func (f *watchFlags) prepare(ctx context.Context, cmd *cobra.Command, log *slog.Logger) (err error) {
	o := &f.options
	f.token = os.Getenv(serveTokenVariable)
	o.CostJump = float64(f.costJump) / 100
	o.Log = log
	tuning, err := f.autosize.options(log, o.NodeDeleted)
	tuning.Strict = o.Strict
	if err := cmp.Or(f.check(cmd), err); err != nil {
		return err
	}
	if f.use.given() {
		if _, err := f.use.withToken(); err != nil {
			return err
		}
		o.Use = f.use.withToken
	}
	o.Follower, err = withInputMeter(cmd, func(m *meter) (*loaded.Follower, error) { return loaded.Follow(ctx, f.in.options(cmd, m)) })
	if err != nil {
		return err
	}
	client := o.Follower.Client()
	o.Cluster = cmp.Or(o.Cluster, client.Context, "in-cluster")
	if f.autosize.enabled {
		o.Tuner, err = autosize.New(client, tuning)
		if err != nil {
			return err
		}
	}
	f.dir, err = dataDir(f.dir)
	return err
}

func (f *watchFlags) run(ctx context.Context, cmd *cobra.Command, log *slog.Logger) error {
	o := &f.options
	receivers, err := f.alerts.receivers()
	if err := cmp.Or(f.prepare(ctx, cmd, log), err); err != nil {
		return err
	}
	listener, err := listenOn(ctx, "--listen", f.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	o.History, err = history.Open(ctx, f.dir)
	if err != nil {
		return err
	}
	defer o.History.Close()
	// The name is hashed, since a context's may hold any character.
	sum := sha256.Sum256([]byte(o.Cluster))
	state := filepath.Join(f.dir, fmt.Sprintf("alerts-%x.json", sum[:8]))
	o.Alerts, err = alert.New(alert.Options{Cluster: o.Cluster, StateFile: state, Receivers: receivers, Log: log})
	if err != nil {
		return err
	}

	watcher := watch.New(*o)
	monitor := watcher.Handler()
	page := web.NewServer(nil, web.Options{
		Token: f.token, Flags: f.in.args(), History: o.History, Cluster: o.Cluster, Live: watcher.Freshness, Monitor: monitor,
	})
	group, ctx := errgroup.WithContext(ctx)
	if f.metricsListen != "" {
		metrics, err := listenOn(ctx, "--metrics-listen", f.metricsListen)
		if err != nil {
			return err
		}
		log.Info("serving metrics", "url", "http://"+metrics.Addr().String()+"/metrics")
		group.Go(func() error { return serve(ctx, metrics, monitor) })
	}
	log.Info("watching", "cluster", o.Cluster, "data", f.dir, "receivers", len(receivers), "autoRightsize", f.autosize.enabled)
	announce(cmd, listener)
	group.Go(func() error { return serve(ctx, listener, page) })
	group.Go(func() error {
		watcher.Run(ctx, page)
		return nil
	})
	return group.Wait()
}
