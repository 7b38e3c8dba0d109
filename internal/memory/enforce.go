package memory

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// lookInterval is how often the memory outside Go's is measured.
	lookInterval = time.Second
	// codeBytesGuess stands in where the system does not say how much of that there is.
	codeBytesGuess = 48 * mebibyte
	// BlockCacheBytes is the full size of Pebble's cache, which with cgo is outside Go's heap.
	BlockCacheBytes = 12 * mebibyte
)

// Enforce makes total the budget of this process, until ctx ends: Buffer follows it, and unless GOMEMLIMIT is set,
// the garbage collector keeps Go's memory within what the rest leaves of it.
func Enforce(ctx context.Context, total int64, tables int) {
	enforced.Store(total)
	LimitGarbage(ctx, total, tables)
}

// LimitGarbage is Enforce for a process whose buffers keep their full sizes.
func LimitGarbage(ctx context.Context, total int64, tables int) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// The collector's limit is soft, so it gets a margin.
	limit, expected := total-total/16, int64(Buffer(BlockCacheBytes))*3/2+int64(tables)*tableBytes/8
	adjust := func(codeMin int64) {
		all, code := resident()
		// Go counts some pages that it has not touched, so what is left of all may be too little.
		debug.SetMemoryLimit(limit - min(max(max(code, codeMin)+expected, all-heldByGo()), total*9/16))
	}
	releaseCode()
	adjust(codeBytesGuess) // the code comes back, and a backlog fills the heap, before the next look
	go func() {
		for ticks := time.Tick(lookInterval); ; adjust(0) {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
		}
	}()
}

func heldByGo() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
