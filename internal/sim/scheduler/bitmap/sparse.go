package bitmap

import (
	"math"
	"math/bits"
	"slices"
)

// Chunk is one word of a Set, and its place there.
type Chunk struct {
	At   int
	Bits uint64
}

// Sparse is a set kept as its non-empty words, in rising order. Work on it
// costs what it holds, not the size of the cluster.
type Sparse []Chunk

func (p Sparse) find(i int) (at int, found bool) {
	return slices.BinarySearchFunc(p, i>>6, func(c Chunk, word int) int { return c.At - word })
}

// With adds i. Like append, it may write to p.
func (p Sparse) With(i int) Sparse {
	at, found := p.find(i)
	if !found {
		p = slices.Insert(p, at, Chunk{At: i >> 6})
	}
	p[at].Bits |= 1 << (i & 63)
	return p
}

// Without takes out i, which is a member. It writes to p.
func (p Sparse) Without(i int) Sparse {
	at, _ := p.find(i)
	if p[at].Bits &^= 1 << (i & 63); p[at].Bits == 0 {
		return slices.Delete(p, at, at+1)
	}
	return p
}

// First gives the lowest member of a set that is not empty.
func (p Sparse) First() int { return p[0].At<<6 + bits.TrailingZeros64(p[0].Bits) }

// From gives the lowest member at or above start, or else the lowest of all.
func (p Sparse) From(start int) int {
	for _, c := range p {
		if c.At == start>>6 {
			c.Bits &= ^uint64(0) << (start & 63)
		}
		if c.At >= start>>6 && c.Bits != 0 {
			return c.At<<6 + bits.TrailingZeros64(c.Bits)
		}
	}
	return p.First()
}

// Meets reports whether the two sets share a member.
func (p Sparse) Meets(s Set) bool {
	for _, c := range p {
		if c.Bits&s[c.At] != 0 {
			return true
		}
	}
	return false
}

// AddTo puts every member in s.
func (p Sparse) AddTo(s Set) {
	for _, c := range p {
		s[c.At] |= c.Bits
	}
}

// Partition cuts a set into parts. Its storage is reused by the next Reset.
type Partition struct {
	Parts []Sparse
	store []Chunk
}

// Reset makes s the only part, or leaves none if s is empty.
func (p *Partition) Reset(s Set) {
	all := slices.Grow(p.store[:0], len(s))[:len(s)]
	count := 0
	for at, word := range s {
		all[count] = Chunk{At: at, Bits: word}
		if word != 0 {
			count++
		}
	}
	p.store, p.Parts = all[:count], p.Parts[:0]
	if count > 0 {
		p.Parts = append(p.Parts, p.store)
	}
}

// Split cuts in two each part that has members both in and out of s.
func (p *Partition) Split(s Set) {
	for i, part := range p.Parts {
		var in, out uint64
		for _, c := range part {
			in |= c.Bits & s[c.At]
			out |= c.Bits &^ s[c.At]
			if in != 0 && out != 0 {
				p.cut(i, s)
				break
			}
		}
	}
}

func (p *Partition) cut(i int, s Set) {
	part := p.Parts[i]
	begin := len(p.store)
	p.store = slices.Grow(p.store, len(part))
	// Each chunk is written to both sides and kept where it is not empty, which needs no branch.
	inside := p.store[begin : begin+len(part)]
	ins := 0
	outs := 0
	for _, c := range part {
		in := c.Bits & s[c.At]
		inside[ins] = Chunk{At: c.At, Bits: in}
		part[outs] = Chunk{At: c.At, Bits: c.Bits ^ in}
		if in != 0 {
			ins++
		}
		if in != c.Bits {
			outs++
		}
	}
	p.store, p.Parts[i] = p.store[:begin+ins], part[:outs]
	p.Parts = append(p.Parts, inside[:ins])
}

// SplitBy cuts the parts until all members of each have one value in c.
func (p *Partition) SplitBy(c *Column) { p.SplitByDigits(c, math.MaxUint64) }

// SplitByDigits is SplitBy for values that can be told apart by some of their binary digits.
func (p *Partition) SplitByDigits(c *Column, digits uint64) {
	for k, plane := range c.planes {
		if digits>>k&1 != 0 {
			p.Split(plane)
		}
	}
}
