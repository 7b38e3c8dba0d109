package daemon

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestCompactionGivesWayUntilTheCommitEndsOrItsTimeIsUp(t *testing.T) {
	for _, c := range []struct{ interval, commit, want time.Duration }{
		{time.Second, 10 * time.Millisecond, 10 * time.Millisecond},
		{time.Second, time.Hour, precedenceMax},
		{30 * time.Millisecond, time.Hour, 10 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			var p precedence
			began := time.Now()
			p.giveWay()
			end := p.take(c.interval)
			defer time.AfterFunc(c.commit, end).Stop()
			p.giveWay()
			p.giveWay()
			if end(); time.Since(began) != c.want {
				t.Errorf("%+v: it gave way for %s", c, time.Since(began))
			}
		})
	}
}
