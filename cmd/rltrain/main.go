// Command rltrain trains reinforcement-learning policies. Run "rltrain --help", or read docs/usage.md.
package main

import "github.com/rltrain/rltrain/engine/cli"

func main() { cli.Main() }
