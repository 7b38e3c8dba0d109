package daemon

import (
	"sync"
	"sync/atomic"
	"time"
)

// A commit has precedence for at most precedenceMax, and a third of commit.interval, so compaction keeps most of its time.
const (
	precedenceMax      = 50 * time.Millisecond
	precedenceFraction = 3
)

// precedence pauses a shard's compactions for a small commit, whose fsyncs would wait for their cores and their writes.
type precedence struct {
	over atomic.Pointer[chan struct{}]
}

// take lasts until end is called, or its time is up: the commit may itself be waiting for a compaction.
func (p *precedence) take(interval time.Duration) (end func()) {
	over := make(chan struct{})
	p.over.Store(&over)
	release := sync.OnceFunc(func() {
		p.over.CompareAndSwap(&over, nil)
		close(over)
	})
	limit := time.AfterFunc(min(precedenceMax, interval/precedenceFraction), release)
	return func() {
		limit.Stop()
		release()
	}
}

func (p *precedence) giveWay() {
	if over := p.over.Load(); over != nil {
		<-*over
	}
}
