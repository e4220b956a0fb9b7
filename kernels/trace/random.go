package trace

import (
	"math"

	"github.com/rltrain/rltrain/kernels/random"
)

// Key is a [random.Key], as two Int32s. Its methods give the same bits as that type's.
type Key [2]Value

// Stream derives the key for one purpose. The index is an iteration or an environment.
func (k Key) Stream(purpose random.Purpose, index Value) Key {
	return k.At(Integer(int(purpose)), index)
}

// At returns the 64 bits at position (i, j).
func (k Key) At(i, j Value) Key {
	words := [3]Value{k[0], k[1], k[0].Xor(k[1]).Xor(Integer(0x1BD11BDA))}
	x, y := i.Add(words[0]), j.Add(words[1])
	for round := range 5 {
		for _, bits := range [2][4]int{{13, 15, 26, 6}, {17, 29, 16, 24}}[round%2] {
			x = x.Add(y)
			y = y.RotateLeft(bits).Xor(x)
		}
		x, y = x.Add(words[(round+1)%3]), y.Add(words[(round+2)%3].Add(Integer(round+1)))
	}
	for word, result := range [...]Value{x, y} {
		if b := result.b; b != nil {
			draw := Draw{Result: result.ref, Word: word}
			for n, operand := range [...]Value{k[0], k[1], i, j} {
				draw.Operands[n], draw.Constants[n] = operand.ref, operand.word()
			}
			b.function.Draws = append(b.function.Draws, draw)
		}
	}
	return Key{x, y}
}

// unit maps 32 random bits to the open interval (0, 1).
func unit(word Value) Value { return word.ShiftRight(Const(9)).To(Float32).Plus(0.5).Times(0x1p-23) }

// Uniform is the number in (0, 1) at position (i, j).
func (k Key) Uniform(i, j Value) Value { return unit(k.At(i, j)[0]) }

// Normal is the standard normal number at position (i, j). It is within 1e-6 of [random.Key.Normal], which works in float64.
func (k Key) Normal(i, j Value) Value {
	words := k.At(i, j)
	// The cosine of u turns is the sine of |u - 1/2| - 1/4 turns, which needs no rounding.
	const tau = 13176795.0 / (1 << 21) // 2 pi in float32
	s := unit(words[1]).Plus(-0.5).Abs().Plus(-0.25)
	cos := s.Mul(polynomial(s.Square(), 2*math.Pi-tau, -41.341675, 81.602234, -76.575, 39.710957)).Add(s.Times(tau))
	return unit(words[0]).Log().Times(-2).Sqrt().Mul(cos)
}
