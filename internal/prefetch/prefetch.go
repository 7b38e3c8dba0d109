// Package prefetch asks the processor to load memory that is about to be read. A loop that jumps about in more than its
// caches hold otherwise spends most of its time waiting. It changes no result.
package prefetch

import "unsafe"

// Bytes starts to load them all.
func Bytes(b []byte) { load(unsafe.Pointer(unsafe.SliceData(b)), uintptr(len(b))) }

// Value starts to load what a pointer points to.
func Value[T any](p *T) { load(unsafe.Pointer(p), unsafe.Sizeof(*p)) }
