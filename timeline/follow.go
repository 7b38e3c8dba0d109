package timeline

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/ingestd/ingestd/internal/hudi"
)

const (
	// recentMax caps the instants that a Journal remembers, which spare its followers a listing.
	recentMax = 4096
	// A follower reads the journal eight times in the time since it last moved, within these bounds.
	followPauseMin = 10 * time.Millisecond
	followPauseMax = 250 * time.Millisecond
	glancesFor     = 5 * time.Second
)

// recent holds every instant that completed after a cursor. Timelines share it: it is only appended to.
type recent struct {
	after    string
	instants []hudi.Instant
}

func (r *recent) add(instant hudi.Instant) {
	if len(r.instants) == recentMax {
		r.after, r.instants = r.instants[recentMax/2-1].Completed, slices.Clone(r.instants[recentMax/2:])
	}
	r.instants = append(r.instants, instant)
}

// Wait returns once a write that completed after a cursor is published, or ctx ends. It lists nothing, and
// callers share their looks at the journal.
func (j *Journal) Wait(ctx context.Context, cursor string) error {
	for {
		state, pause, err := j.poll(ctx)
		if err != nil || state.Written > cursor {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// poll reads the journal if that is due, and says when it next will be.
func (j *Journal) poll(ctx context.Context) (*State, time.Duration, error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	pause := min(max(time.Since(j.moved)/8, followPauseMin), followPauseMax)
	if early := pause - time.Since(j.polled); early > 0 {
		return j.knownPublished(), early, nil
	}
	j.polled = time.Now()
	err := j.glance(ctx)
	if err == nil {
		err = j.seePublished(ctx)
	}
	return j.knownPublished(), pause, err
}

// glance is catchUp in one request while nothing happens. It is slow to notice that the journal has been trimmed past it.
func (j *Journal) glance(ctx context.Context) error {
	if time.Since(j.confirmed) < glancesFor {
		if e, err := j.read(ctx, j.state.Mark.Number+1); e == nil && !j.state.Dropped {
			return err
		}
	}
	return j.catchUp(ctx)
}

// published returns the newest state that other engines can see too.
func (j *Journal) published(ctx context.Context) (*State, recent, error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	err := j.catchUp(ctx)
	if err == nil {
		err = j.seePublished(ctx)
	}
	return j.knownPublished(), j.recent, err
}

func (j *Journal) hidden() bool {
	return j.unpublished != nil && j.unpublished.completes(j.before) != nil && !j.seen
}

func (j *Journal) knownPublished() *State {
	if j.hidden() {
		return j.before
	}
	return j.State()
}

// seePublished looks whether the last entry's Hudi file is there yet.
func (j *Journal) seePublished(ctx context.Context) error {
	if !j.hidden() {
		return nil
	}
	name := j.unpublished.completes(j.before).Path()
	if j.unpublished.Create != nil {
		name = hudi.PropertiesFile
	}
	object, err := j.store.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	j.seen = true
	return object.Close()
}
