package memory

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A batch may be freeTimes as large as what is free. So one table can have nearly all of a pool, many get
	// equal parts, and some is always left for a newcomer.
	freeTimes = 3
	// A process's only table has no newcomer to wait for, so its two batches can be equal.
	freeTimesAlone = 15
	// batchBytesMin may be had even from a full pool, so that every table goes on.
	batchBytesMin = 32 << 10
	// roomPatience bounds the wait for batches to make room, since theirs may be a store that has hung.
	roomPatience = 2 * time.Second
	roomPoll     = 10 * time.Millisecond
)

// Pool counts the bytes of batches, and of work that makes them smaller while it runs. It is safe for concurrent use.
type Pool struct {
	size, freeTimes int64
	used            atomic.Int64
	// gated is the part of that which gates have taken.
	gated atomic.Int64
}

// NewPool returns an empty pool.
func NewPool(size int64) *Pool { return &Pool{size: size, freeTimes: freeTimes} }

// Add counts bytes as used, or as free again if they are negative.
func (p *Pool) Add(bytes int) { p.used.Add(int64(bytes)) }

// Used returns the bytes that are counted.
func (p *Pool) Used() int64 { return p.used.Load() }

// Room returns by how much a batch may grow. Its bytes so far must have been added.
func (p *Pool) Room(held int) int {
	shared := (p.freeTimes*(p.size-p.Used()) - int64(held)) / (p.freeTimes + 1)
	half := (p.size - p.gated.Load()) / 2 // or large and small batches would alternate, and neither hide the other's wait
	return max(int(min(shared, half-int64(held))), batchBytesMin-held, 0)
}

// Crowded reports whether batches that only wait for their time should be committed now.
func (p *Pool) Crowded() bool { return p.Used() > p.size*2/3 }

// Reserve counts bytes, and waits a short time for batches to give way. release may be called twice.
func (p *Pool) Reserve(ctx context.Context, bytes int64) (release func()) {
	p.used.Add(bytes)
	for began := time.Now(); p.Used() > max(p.size, bytes) && ctx.Err() == nil && time.Since(began) < roomPatience; {
		time.Sleep(roomPoll)
	}
	return sync.OnceFunc(func() { p.used.Add(-bytes) })
}
