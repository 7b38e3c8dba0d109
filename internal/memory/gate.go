package memory

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Gate lets a few in at a time, first come first served. It is safe for concurrent use.
type Gate struct {
	places  *semaphore.Weighted
	size    int
	waiting atomic.Int64
	pool    *Pool // may be nil
	cost    int64
}

// NewGate returns a gate with that many places.
func NewGate(places int) *Gate {
	return &Gate{places: semaphore.NewWeighted(int64(places)), size: places}
}

// Places returns how many it lets in at a time.
func (g *Gate) Places() int { return g.size }

// Gate returns one whose places each take some bytes of the pool while they are in use.
func (p *Pool) Gate(places int, cost int64) *Gate {
	g := NewGate(places)
	g.pool, g.cost = p, cost
	return g
}

// Enter waits for a place. leave may be called twice.
func (g *Gate) Enter(ctx context.Context) (leave func(), _ error) {
	if !g.places.TryAcquire(1) {
		g.waiting.Add(1)
		err := g.places.Acquire(ctx, 1)
		if g.waiting.Add(-1); err != nil {
			return nil, err
		}
	}
	g.count(g.cost)
	return sync.OnceFunc(func() {
		g.count(-g.cost)
		g.places.Release(1)
	}), nil
}

func (g *Gate) count(bytes int64) {
	if g.pool != nil {
		g.pool.used.Add(bytes)
		g.pool.gated.Add(bytes)
	}
}

// Wanted reports whether anyone waits for a place.
func (g *Gate) Wanted() bool { return g.waiting.Load() > 0 }
