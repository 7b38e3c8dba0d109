//go:build amd64 || arm64

package prefetch

import "unsafe"

//go:noescape
func load(start unsafe.Pointer, length uintptr)
