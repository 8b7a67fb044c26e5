package wrap

import (
	"encoding/json"
	"slices"
	"strings"
)

const (
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"
	methodDiscover    = "server/discover"
	methodCancelled   = "notifications/cancelled"
	methodListen      = "subscriptions/listen"
)

// script is what the client did to set its session up, to be said again to a
// new process. The handshake comes first.
type script []step

type step struct {
	// topic is shared by steps of which only the last counts.
	topic string
	line  []byte
	// id is empty for a notification.
	id string
}

func opensSession(method string) bool { return method == methodInitialize || method == methodDiscover }

// learn takes note of a notification, or of a request that has succeeded.
func (s script) learn(m message) script {
	switch m.method {
	case methodInitialize:
		// A hasty client has sent its notification ahead of the answer.
		early := slices.DeleteFunc(slices.Clone(s), func(old step) bool { return old.topic != methodInitialized })
		return append(script{}.with(m.method, m), early...)
	case methodInitialized, "logging/setLevel":
		return s.with(m.method, m)
	case "resources/subscribe":
		return s.with(resourceTopic(m), m)
	case "resources/unsubscribe":
		return s.without(resourceTopic(m))
	default:
		if len(s) == 0 && m.isRequest() {
			if discover, ok := discoverLike(m); ok {
				return s.with(methodDiscover, discover)
			}
		}
	}
	return s
}

func (s script) with(topic string, m message) script {
	return append(s.without(topic), step{topic, joinLine([][]byte{m.raw}, false), idKey(m.id)})
}

func (s script) without(topic string) script {
	return slices.DeleteFunc(slices.Clone(s), func(old step) bool { return old.topic == topic })
}

func resourceTopic(m message) string {
	var params struct {
		URI string `json:"uri"`
	}
	_ = json.Unmarshal(m.params, &params) // without a URI, all such requests share one topic
	return "resource " + params.URI
}

// changingLists reads from the answer to initialize which lists come with list_changed.
func changingLists(reply message) []string {
	var answer struct {
		Result struct {
			Capabilities map[string]struct{ ListChanged bool }
		}
	}
	_ = json.Unmarshal(reply.raw, &answer) // a capability of another shape is skipped
	return slices.DeleteFunc([]string{"tools", "prompts", "resources"}, func(list string) bool {
		return !answer.Result.Capabilities[list].ListChanged
	})
}

// discoverLike builds a server/discover in the name of the client that sent m.
// The modern protocol has no handshake, and this shows that a new process answers.
func discoverLike(m message) (message, bool) {
	const prefix = "io.modelcontextprotocol/"
	var params struct {
		Meta map[string]json.RawMessage `json:"_meta"`
	}
	if json.Unmarshal(m.params, &params) != nil || params.Meta[prefix+"protocolVersion"] == nil {
		return message{}, false
	}
	for key := range params.Meta {
		if !strings.HasPrefix(key, prefix) {
			delete(params.Meta, key)
		}
	}
	raw, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": "mcpx-discover", "method": methodDiscover, "params": params})
	discover, _ := parseObject(raw, 0)
	return discover, err == nil
}
