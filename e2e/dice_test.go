//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"

	"k8s.io/apimachinery/pkg/api/resource"
)

type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

// between includes both ends.
func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func (d dice) quantity(low, high int, unit string) resource.Quantity {
	return resource.MustParse(fmt.Sprint(d.between(low, high), unit))
}

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// someOf gives from one to most different choices, in any order.
func someOf[T any](d dice, most int, choices ...T) []T {
	var chosen []T
	for _, i := range d.Perm(len(choices))[:d.between(1, min(most, len(choices)))] {
		chosen = append(chosen, choices[i])
	}
	return chosen
}

// maybe makes from one to most values with the given chance, and otherwise none.
func maybe[T any](d dice, percent, most int, roll func() T) []T {
	if !d.chance(percent) {
		return nil
	}
	values := make([]T, d.between(1, most))
	for i := range values {
		values[i] = roll()
	}
	return values
}
