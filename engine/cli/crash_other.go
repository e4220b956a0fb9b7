//go:build !linux && !darwin

package cli

// exitOnCrash can do nothing on Windows: even with GOTRACEBACK=crash, the runtime ends a panic with the code 2.
func exitOnCrash() {}
