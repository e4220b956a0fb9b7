//go:build !amd64

package amd64

func call(_, _ *byte, _ *lane, _ int) { panic("amd64: this is another kind of processor") }
