package columnar

import (
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// windowBytes covers a page. parquet-go's own encoders each take 8 MiB for a window that no page fills.
	windowBytes = 512 << 10
	encodersMax = 8
)

var encoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowBytes),
		zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), encodersMax)), zstd.WithZeroFrames(true), zstd.WithEncoderCRC(false))
})

// compress appends a page as zstd. All files share a few small encoders.
func compress(dst, page []byte) ([]byte, error) {
	shared, err := encoder()
	if err != nil {
		return nil, err
	}
	return shared.EncodeAll(page, dst), nil
}
