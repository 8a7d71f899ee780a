package report

import (
	"io"
	"runtime"
	"sync"
)

// chunkSize keeps a chunk's text within a core's cache.
const chunkSize = 512

// writeChunks encodes items in chunks on all cores, and writes the chunks in
// order. It holds one chunk a core. encode appends to dst; first tells it
// whether the chunk opens the list.
func writeChunks[T any](w io.Writer, items []T, encode func(dst []byte, chunk []T, first bool) ([]byte, error)) error {
	chunks := (len(items) + chunkSize - 1) / chunkSize
	if chunks == 0 {
		return nil
	}
	// The right to write, and to touch failure, goes round the workers.
	turns := make([]chan struct{}, min(runtime.GOMAXPROCS(0), chunks))
	for i := range turns {
		turns[i] = make(chan struct{}, 1)
	}
	turns[0] <- struct{}{}
	var failure error

	var workers sync.WaitGroup
	for worker := range turns {
		workers.Go(func() {
			var buf []byte
			for chunk, failed := worker, false; chunk < chunks && !failed; chunk += len(turns) {
				start := chunk * chunkSize
				var err error
				buf, err = encode(buf[:0], items[start:min(start+chunkSize, len(items))], chunk == 0)

				<-turns[worker]
				if failure == nil {
					failure = err
				}
				if failure == nil {
					_, failure = w.Write(buf)
				}
				failed = failure != nil
				turns[(worker+1)%len(turns)] <- struct{}{}
			}
		})
	}
	workers.Wait()
	return failure
}
