package broker

import (
	"cmp"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// cacheExpiry replaces NATS's 10 s. A block that was read while it was written
// stays in memory that long, so a flood holds all that it wrote in that time:
// more than the rest of the service, which then spends its time collecting.
const cacheExpiry = time.Second

var errNoCacheSetting = errors.New("this version of NATS keeps its streams' cache settings elsewhere")

// ShortenCaches applies cacheExpiry to the streams that exist. The server has no
// option for it, so this sets the file store's own field. After an error the
// server works as before, and takes more memory in a flood.
func (b *Broker) ShortenCaches() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return shortenCaches(b.server)
}

func shortenCaches(running *server.Server) error {
	var streams []reflect.Value
	jetStream, err := read(reflect.ValueOf(running.GlobalAccount()), "js")
	err = cmp.Or(err, withField(jetStream, "streams", func(byName reflect.Value) {
		for _, stream := range byName.Seq2() {
			streams = append(streams, stream)
		}
	}))
	changed := 0
	for _, stream := range streams {
		store, failure := read(stream, "store")
		err = cmp.Or(err, failure, withField(store, "fcfg", func(field reflect.Value) {
			if config, ok := field.Addr().Interface().(*server.FileStoreConfig); ok {
				config.CacheExpire = cacheExpiry
				changed++
			}
		}))
	}
	if changed == 0 {
		return errNoCacheSetting
	}
	return err
}

func read(pointer reflect.Value, name string) (value reflect.Value, err error) {
	err = withField(pointer, name, func(field reflect.Value) { value = reflect.ValueOf(field.Interface()) })
	return value, err
}

// withField calls use with an unexported field of the struct that pointer leads to, under that struct's lock.
func withField(pointer reflect.Value, name string, use func(reflect.Value)) error {
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return errNoCacheSetting
	}
	lock, field := pointer.Elem().FieldByName("mu"), pointer.Elem().FieldByName(name)
	if !field.IsValid() || !lock.IsValid() || lock.Type() != reflect.TypeFor[sync.RWMutex]() {
		return errNoCacheSetting
	}
	mu := (*sync.RWMutex)(lock.Addr().UnsafePointer())
	mu.Lock()
	defer mu.Unlock()
	use(reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem())
	return nil
}
