package render

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/view"
)

func numberedRows(count int) Rows {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	cells, _ := CellsOf(count, view.ListOf(numbers).Each, func(n *int) []string { return []string{strconv.Itoa(*n)} })
	return Rows{Header: []string{"n"}, Cells: cells}
}

func TestSharesKeepEveryRowInOrder(t *testing.T) {
	for _, count := range []int{0, share - 1, share, share + 1, 9*share + 7} {
		for _, format := range []Format{Table, CSV} {
			var got, want strings.Builder
			if err := Write(&got, format, numberedRows(count), nil); err != nil {
				t.Fatal(err)
			}
			for i := range count {
				fmt.Fprintln(&want, i)
			}
			if _, rows, _ := strings.Cut(got.String(), "\n"); rows != want.String() {
				t.Errorf("%d rows as %s are not all there in order", count, format)
			}
		}
	}
}

var errFull = errors.New("no room")

// fullOnce fails its second write.
type fullOnce struct{ writes int }

func (w *fullOnce) Write(p []byte) (int, error) {
	if w.writes++; w.writes == 2 {
		return 0, errFull
	}
	return len(p), nil
}

func TestSharesStopWritingAtAnError(t *testing.T) {
	var w fullOnce
	if err := Write(&w, CSV, numberedRows(9*share), nil); !errors.Is(err, errFull) || w.writes != 2 {
		t.Errorf("got %v after %d writes", err, w.writes)
	}
}

func TestEveryByteIsJudgedInEveryPlace(t *testing.T) {
	for _, filler := range []string{" ", "~"} {
		for b := range 256 {
			for place := range 18 {
				text := []byte(strings.Repeat(filler, 18))
				text[place] = byte(b)
				if got := isPrintableASCII(string(text)); got != (b >= ' ' && b <= '~') {
					t.Fatalf("isPrintableASCII(%q) = %v", text, got)
				}
			}
		}
	}
}
