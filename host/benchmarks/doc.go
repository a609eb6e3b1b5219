// Package benchmarks times the real program, on both stores, at a usual size and at ten times that.
// docs/performance.md has the commands and the figures. It needs Linux.
package benchmarks
