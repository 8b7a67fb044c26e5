//go:build unix

package doctor_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/mcpx-diag/mcpx/internal/testrig"
)

// coldRuns times the whole command, each time with a new data folder.
func coldRuns(b *testing.B, count int, flags ...string) {
	u, servers := newUser(b), object{}
	for i := range count {
		servers[fmt.Sprint("server-", i)] = u.fake(flags...)
	}
	u.own(servers)
	testrig.Binary(b, "./cmd/mcpx")
	for b.Loop() {
		u.Run("doctor").Want(0)
		b.StopTimer()
		testrig.Must(b, os.RemoveAll(string(u.Data)))
		b.StartTimer()
	}
}

func BenchmarkColdDoctor(b *testing.B) { coldRuns(b, 1) }

func BenchmarkHundredServers(b *testing.B) {
	b.Run("instant", func(b *testing.B) { coldRuns(b, 100) })
	b.Run("one second to start", func(b *testing.B) { coldRuns(b, 100, "-delay", "1s") })
}
