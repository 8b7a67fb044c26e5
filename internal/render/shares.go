package render

import (
	"bytes"
	"cmp"
	"io"
	"runtime"
	"sync"
)

// share is the number of rows that a processor formats at a time.
const share = 250

func workersFor(rows int) int { return min(runtime.GOMAXPROCS(0), 4, (rows+share-1)/share) }

// CellsOf makes the cells of each row, on several processors if the list is long.
func CellsOf[T any](list []T, cellsOf func(*T) []string) [][]string {
	cells, workers := make([][]string, len(list)), workersFor(len(list))
	var working sync.WaitGroup
	for worker := range workers {
		working.Go(func() {
			for i := len(list) * worker / workers; i < len(list)*(worker+1)/workers; i++ {
				cells[i] = cellsOf(&list[i])
			}
		})
	}
	working.Wait()
	return cells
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
