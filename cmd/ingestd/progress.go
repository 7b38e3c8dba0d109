package main

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/ingestd/ingestd/internal/output"
)

// progress shows one stage after another on a terminal, and nothing elsewhere. It is safe for concurrent use.
// A terminal that cannot be written to is no reason to stop, so its errors are dropped.
type progress struct {
	out   io.Writer
	shown bool

	mutex sync.Mutex
	stage string
	bar   *progressbar.ProgressBar
}

func newProgress(out io.Writer) *progress { return &progress{out: out, shown: isTerminal(out)} }

func (p *progress) reading(done, total int64) {
	p.show("reading", done, total, progressbar.OptionShowBytes(true))
}

func (p *progress) writing(done, total int64) {
	p.show("writing", done, total, progressbar.OptionShowCount())
}

func (p *progress) show(stage string, done, total int64, unit progressbar.Option) {
	if !p.shown {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if total <= 0 {
		total = -1 // a spinner
	} else {
		done = min(done, total-1) // a bar that has finished draws no more
	}
	if p.stage != stage {
		p.erase()
		p.stage, p.bar = stage, progressbar.NewOptions64(total, unit, progressbar.OptionSetWriter(p.out), progressbar.OptionSetDescription(stage),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetWidth(25), progressbar.OptionSetSpinnerChangeInterval(0))
	}
	_ = p.bar.Set64(done)
}

// note prints a line above the bar.
func (p *progress) note(text string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	fmt.Fprintln(p.out, output.Printable(text))
}

func (p *progress) clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.erase()
}

func (p *progress) erase() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	p.stage, p.bar = "", nil
}
