package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/spf13/cobra"
)

type runtimeTuningKey struct{}

// WithRuntimeTuning lets the command that [Main] runs set the garbage collector and GOMAXPROCS.
// Those belong to the whole process, so it is only for a process that runs nothing else.
func WithRuntimeTuning(ctx context.Context) context.Context {
	return context.WithValue(ctx, runtimeTuningKey{}, true)
}

// runtimeTuning is how a command sets up Go's runtime. The zero value keeps Go's defaults, and the environment always wins.
type runtimeTuning struct {
	// firstGC is the size in bytes at which the first collection runs. gcPercent applies from then on.
	firstGC   int64
	gcPercent int
	// roomy, unless 0, is a size that the process outgrows only to keep some room above what is in use.
	roomy    int64
	maxProcs int
}

// defaultTuning suits a command whose allocations are nearly all in use until it ends.
// Early collections would cost a tenth of its time, and free little.
var defaultTuning = runtimeTuning{firstGC: 320 << 20, gcPercent: 100}

// searchTuning suits a command that builds and drops many clusters. With Go's default, collections would take a quarter of its time.
var searchTuning = runtimeTuning{firstGC: 320 << 20, gcPercent: 300, roomy: 1280 << 20}

// apply is a PersistentPreRun, so that a command's own replaces the root's.
func (t runtimeTuning) apply(cmd *cobra.Command, _ []string) {
	if cmd.Context().Value(runtimeTuningKey{}) == nil {
		return
	}
	if t.maxProcs > 0 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(t.maxProcs, runtime.GOMAXPROCS(0)))
	}
	if t.firstGC == 0 || environmentSetsGC() {
		return
	}
	// The heap grows into the addresses of slices that are never touched, and so take no memory. The last ones are still in use
	// at the collection below, which puts off the next. A kernel would refuse a single slice that is larger than the machine.
	const piece = 32 << 20
	debug.SetGCPercent(-1)
	for range max(t.firstGC, t.roomy) / piece {
		useHugePages(make([]byte, piece))
	}
	ballast := make([][]byte, (t.firstGC*100/int64(t.gcPercent)+piece-1)/piece)
	for i := range ballast {
		ballast[i] = make([]byte, piece)
	}
	debug.FreeOSMemory()
	debug.SetGCPercent(t.gcPercent)
	runtime.KeepAlive(ballast)
	if t.roomy > 0 {
		t.paceAfterNextGC()
	}
}

// follow takes over from the tuning that a command began with.
func (t runtimeTuning) follow(cmd *cobra.Command) {
	if cmd.Context().Value(runtimeTuningKey{}) != nil && !environmentSetsGC() {
		t.paceAfterNextGC()
	}
}

func environmentSetsGC() bool { return os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" }

func (t runtimeTuning) paceAfterNextGC() {
	// Nothing refers to the new value, so the next collection runs its cleanup.
	runtime.AddCleanup(new(*int), func(t runtimeTuning) {
		debug.SetGCPercent(t.gcPercent)
		// A fixed limit would thrash on a cluster that outgrows it.
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetMemoryLimit(max(t.roomy, int64(live[0].Value.Uint64())*8/5))
		t.paceAfterNextGC()
	}, t)
}
