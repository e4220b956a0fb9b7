// Command custom is the whole of rltrain with an environment of its own, in boat.go, and a regulator of its own, in
// plateau.go.
//
//	go run ./examples/custom --env Boat-v0 --regulator plateau --steps 30000 --set env.options.current=0.3
package main

import "github.com/rltrain/rltrain/engine/cli"

func main() { cli.Main() }
