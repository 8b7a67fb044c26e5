// Command subscriber shows a tool that reacts to code events. It needs only a
// NATS client, so the same lines work in any language.
//
//	go run ./examples/subscriber "$(jq -r .nats_url ~/.local/state/mcpx/endpoint.json)"
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpx-diag/mcpx/schema"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("use: subscriber NATS_URL")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(url string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// With a token of your own, add nats.CustomInboxPrefix("_INBOX." + its name).
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	// A durable consumer also gets what happened while this program was away.
	consumer, err := js.CreateOrUpdateConsumer(ctx, "MCPX_EVENTS", jetstream.ConsumerConfig{
		Durable:       "example-subscriber",
		FilterSubject: "mcpx.code.>", // or one domain, such as mcpx.code.OAUTH.>
	})
	if err != nil {
		return err
	}
	consuming, err := consumer.Consume(react)
	if err != nil {
		return err
	}
	defer consuming.Stop()
	<-ctx.Done()
	return nil
}

func react(message jetstream.Msg) {
	var event schema.Event
	if json.Unmarshal(message.Data(), &event) == nil && event.ID != "" {
		// Names and causes come from outside: %q keeps them from steering the terminal.
		fmt.Printf("%s on %q of %q: %q\n", event.Code, event.Server, event.Proxy, event.Cause)
	}
	// An event can come twice; where that matters, remember its proxy and id.
	if err := message.Ack(); err != nil {
		log.Print(err)
	}
}
