//go:build cgo

package query

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	spillPrefix = "ingestd-sql-"
	// lockingTime is more than a query takes between making its folder and locking it.
	lockingTime = time.Minute
)

// makeSpillFolder returns a private one, or "" if none can be made: most queries need none. It first removes
// those of queries that were killed.
func makeSpillFolder() (folder string, remove func()) {
	entries, _ := os.ReadDir(os.TempDir()) // then there are none to remove
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), spillPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > lockingTime {
			if remove, locked := lockFolder(filepath.Join(os.TempDir(), entry.Name())); locked {
				remove()
			}
		}
	}
	folder, err := os.MkdirTemp("", spillPrefix)
	if err != nil {
		return "", func() {}
	}
	remove, _ = lockFolder(folder) // where there are no locks, nobody else gets one either
	return folder, remove
}

func lockFolder(folder string) (remove func(), locked bool) {
	lock := flock.New(folder, flock.SetFlag(os.O_RDONLY))
	locked, _ = lock.TryLock()
	return func() {
		_ = os.RemoveAll(folder) // a later query tries again
		_ = lock.Close()
	}, locked
}
