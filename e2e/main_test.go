//go:build e2e

// Package e2e holds stowage to the answers of a real control plane, on seeded
// random input. Run it with scripts/e2e.
package e2e

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"stowage/e2e/controlplane"
)

// plane serves every test in turn, and each leaves it as it found it.
var plane *controlplane.ControlPlane

func TestMain(m *testing.M) {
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
	setting := func(name string) uint64 {
		value, err := strconv.ParseUint(cmp.Or(os.Getenv(name), "1"), 10, 64)
		if err != nil || value == 0 {
			t.Fatalf("%s is %q: want a positive number", name, os.Getenv(name))
		}
		return value
	}
	first := setting("E2E_SEED")
	for i := range setting("E2E_SEEDS") {
		t.Run(fmt.Sprint(first+i), func(t *testing.T) {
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
