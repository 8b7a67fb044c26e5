package render

import (
	"bytes"
	"cmp"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// share is the number of rows that a processor formats at a time.
const share = 250

func workersFor(rows int) int { return min(runtime.GOMAXPROCS(0), 4, (rows+share-1)/share) }

// A Source passes on the rows from from up to to, on several goroutines at once.
type Source[T any] = func(from, to int, use func(*T)) error

// CellsOf makes the cells of each of count rows, on several processors if they are many.
func CellsOf[T any](count int, rows Source[T], cellsOf func(*T) []string) ([][]string, error) {
	cells, workers := make([][]string, count), workersFor(count)
	var working errgroup.Group
	for worker := range workers {
		working.Go(func() error {
			next := count * worker / workers
			return rows(next, count*(worker+1)/workers, func(row *T) {
				cells[next] = cellsOf(row)
				next++
			})
		})
	}
	return cells, working.Wait()
}

// writeShares formats shares of the rows on several processors, and writes them in order.
func writeShares(w io.Writer, rows int, format func(part *bytes.Buffer, from, to int) error) error {
	workers := workersFor(rows)
	// The turn to write goes round the workers, and carries the first error.
	turns := make([]chan error, workers)
	for i := range turns {
		turns[i] = make(chan error, 1)
	}
	var failure error
	var working sync.WaitGroup
	for worker := range workers {
		working.Go(func() {
			var part bytes.Buffer
			for from := worker * share; from < rows; from += workers * share {
				part.Reset()
				err := format(&part, from, min(from+share, rows))
				if from > 0 {
					err = cmp.Or(<-turns[worker], err)
				}
				if err == nil {
					_, err = part.WriteTo(w)
				}
				failure = err
				turns[(worker+1)%workers] <- err
			}
		})
	}
	working.Wait()
	return failure
}
