//go:build e2e

// Package e2e holds stowage to the answers of a real control plane, on seeded
// random input. Run it with scripts/e2e.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"testing"

	"stowage/e2e/controlplane"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of each random test")
	seeds     = flag.Uint64("seeds", 1, "how many seeds each random test tries")
)

// plane serves every test in turn, and each leaves it as it found it.
var plane *controlplane.ControlPlane

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if plane, err = controlplane.Start(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer plane.Stop()
	m.Run()
}

// eachSeed runs a subtest for each seed. Its name alone decides what the dice give.
func eachSeed(t *testing.T, test func(*testing.T, dice)) {
	for i := range *seeds {
		t.Run(fmt.Sprint(*firstSeed+i), func(t *testing.T) {
			name := fnv.New64a()
			name.Write([]byte(t.Name()))
			test(t, dice{rand.New(rand.NewPCG(name.Sum64(), 0))})
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
