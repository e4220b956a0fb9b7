//go:build !race

package cli_test

import "testing"

// The race detector itself cannot start under such a limit.
func TestARunTooLargeForAUlimitIsRefused(t *testing.T) {
	for _, limit := range []string{"-v 3000000", "-d 2000000"} {
		limited := func(args ...string) *process {
			p := command(t, append([]string{"GOMAXPROCS=2", "--backend=cpu", "--preset=sb3", "--steps=1", "--set=eval.episodes=0"}, args...)...)
			p.Path, p.Args = "/bin/sh", append([]string{"sh", "-c", "ulimit " + limit + ` && exec "$@"`, "sh", p.Path}, p.Args[1:]...)
			return p.start()
		}
		limited("--set=env.n_envs=20000").expect(2, "of memory", "env.n_envs")
		limited().expect(0)
	}
}
