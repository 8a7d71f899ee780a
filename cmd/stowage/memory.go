package main

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
)

// postponeCollection puts off the first garbage collection until the program
// has grown large. Nearly all that a run allocates is in use until it ends, so
// early collections cost a tenth of the time and free little.
func postponeCollection() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	percent := debug.SetGCPercent(-1)
	debug.SetMemoryLimit(320 << 20)
	// Nothing refers to the new value, so the first collection runs its cleanup.
	runtime.AddCleanup(new(*int), func(percent int) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(math.MaxInt64)
	}, percent)
}
