package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/testrig/storm"
	"github.com/mcpx-diag/mcpx/schema"
)

const (
	// distinctEvents bounds the sender's memory. Texts come again only after so
	// many, which is further back than any compression or cache looks.
	distinctEvents = 2000 * perRequest
	perRequest     = 64
	httpClients    = 4
)

// workload is count events, which go round and round a pool.
type workload struct {
	count int
	pool  []schema.Event
}

func (b *bench) workload(count int) workload { return newWorkload(count, b.servers, b.churn) }

func newWorkload(count, servers int, churn float64) workload {
	return workload{count, storm.New(1, servers, churn).Events(min(count, distinctEvents))}
}

func (w workload) event(i int) schema.Event { return w.pool[i%len(w.pool)] }

// bytesEach is an event's own size: its JSON, with the id and time that it is given.
func (w workload) bytesEach() float64 {
	total := 0
	for _, event := range bus.Encode(w.pool) {
		total += len(event.JSON)
	}
	return float64(total) / float64(len(w.pool))
}

// bodies makes JSON arrays of size events each. They are made before the clock
// starts, so that the senders leave the cores to whoever is measured.
func (w workload) bodies(size int, encode func(schema.Event) []byte) (bodies [][]byte) {
	array := func(events []schema.Event) []byte {
		body := []byte{'['}
		for _, event := range events {
			body = append(append(body, encode(event)...), ',')
		}
		body[len(body)-1] = ']'
		return body
	}
	var round [][]byte
	for events := range slices.Chunk(w.pool, size) {
		round = append(round, array(events))
	}
	for range w.count / len(w.pool) {
		bodies = append(bodies, round...)
	}
	for events := range slices.Chunk(w.pool[:w.count%len(w.pool)], size) {
		bodies = append(bodies, array(events))
	}
	return bodies
}

func asEvent(event schema.Event) []byte { return event.AppendJSON(nil) }

// postAll sends the bodies from several clients, each on a connection that stays open.
func postAll(ctx context.Context, url, token string, bodies [][]byte) error {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: httpClients}}
	defer client.CloseIdleConnections()
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range httpClients {
		group.Go(func() error {
			for i := taken.Add(1) - 1; i < int64(len(bodies)); i = taken.Add(1) - 1 {
				if _, err := call(ctx, client, http.MethodPost, url, token, bodies[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func call(ctx context.Context, client *http.Client, method, url, token string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s answers %s: %.200s", url, response.Status, answer)
	}
	return answer, err
}
