package schema

import (
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"
)

// A byte of text takes up to six in JSON. With these limits, an event of
// nothing but control characters still encodes to less than MaxEventBytes.
const (
	maxLabelBytes   = 48 << 10 // all labels together
	maxFixStepBytes = 16 << 10 // all fix steps together
	// entryOverhead is charged for each label and step, for its punctuation and field names.
	entryOverhead = 16
)

// droppedLabels is the label that counts those for which there was no room.
const droppedLabels = "mcpx_labels_dropped"

// Sanitized returns the event as it may be stored: its text is valid UTF-8,
// holds no secrets, and is cut so that the whole encodes within MaxEventBytes.
// The id and the names of proxy and server stay as they are. It changes
// nothing that e points to, and a second call changes nothing at all.
func (e Event) Sanitized() Event {
	e.Message = cleanLong(e.Message)
	e.Stderr = cleanLong(e.Stderr)
	e.Cause = cleanLong(e.Cause)
	e.Evidence = cleanLong(e.Evidence)
	e.Kind = cleanShort(e.Kind)
	e.Transport = cleanShort(e.Transport)
	e.Phase = cleanShort(e.Phase)
	e.Signal = cleanShort(e.Signal)
	e.Errno = cleanShort(e.Errno)
	e.Code = cleanShort(e.Code)
	e.Client = cleanShort(e.Client)
	e.Severity = cleanShort(e.Severity)
	e.Confidence = cleanShort(e.Confidence)
	e.Rule = cleanShort(e.Rule)
	e.Labels = cleanLabels(e.Labels)
	e.Connection = cleanConnection(e.Connection)
	e.FixSteps = cleanFixSteps(e.FixSteps)
	return e
}

func cleanLong(s string) string { return clean(s, MaxFieldBytes) }

func cleanShort[T ~string](s T) T { return T(clean(string(s), MaxNameBytes)) }

// clean redacts before it cuts, since half a secret would not be recognised.
func clean(s string, limit int) string {
	if s == "" {
		return s
	}
	if !utf8.ValidString(s) {
		s = repairUTF8(s)
	}
	whole := Redact(s)
	s = whole
	// The edges of a cut can look like a secret, whose mask needs room too.
	for room := limit; len(s) > limit; room = room * 15 / 16 {
		s = Redact(cutMiddle(whole, room))
	}
	return s
}

// cutMiddle keeps the head and the tail of s, and says how much is gone.
func cutMiddle(s string, limit int) string {
	const markerRoom = 40
	keep := max(0, limit-markerRoom) / 2
	head, tail := keep, len(s)-keep
	for head > 0 && !utf8.RuneStart(s[head]) {
		head--
	}
	for tail < len(s) && !utf8.RuneStart(s[tail]) {
		tail++
	}
	return s[:head] + "\n[... " + strconv.Itoa(tail-head) + " bytes truncated ...]\n" + s[tail:]
}

func cleanLabel(key, value string) (string, string) {
	key = cleanShort(key)
	if value = cleanLong(value); labelHoldsSecret(key, value) {
		value = mask
	}
	return key, value
}

// cleanLabels returns labels itself if all is well with them, which is the common case.
func cleanLabels(labels map[string]string) map[string]string {
	size, changed := 0, false
	for key, value := range labels {
		cleanKey, cleanValue := cleanLabel(key, value)
		changed = changed || cleanKey != key || cleanValue != value
		size += len(key) + len(value) + entryOverhead
	}
	if !changed && size <= maxLabelBytes {
		return labels
	}
	kept := make(map[string]string)
	room, dropped := maxLabelBytes-len(droppedLabels)-2*entryOverhead, 0
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		key, value := cleanLabel(key, labels[key])
		if size := len(key) + len(value) + entryOverhead; size <= room {
			kept[key] = value
			room -= size
		} else {
			dropped++
		}
	}
	if dropped > 0 {
		kept[droppedLabels] = strconv.Itoa(dropped)
	}
	return kept
}

func cleanConnection(original *ConnectionDetail) *ConnectionDetail {
	if original == nil {
		return nil
	}
	c := *original
	c.Name, c.CatalogID, c.Description = cleanShort(c.Name), cleanShort(c.CatalogID), cleanLong(c.Description)
	if c.Health != nil {
		c.Health = new(*c.Health)
		c.Health.LastError = cleanLong(c.Health.LastError)
	}
	return &c
}

// cleanFixSteps drops a step that does not fit, since half a command must not be pasted.
func cleanFixSteps(steps []FixStep) []FixStep {
	if len(steps) == 0 {
		return steps
	}
	kept := make([]FixStep, 0, len(steps))
	room := maxFixStepBytes
	for _, s := range steps {
		s.Type, s.FixerKey, s.Label = cleanShort(s.Type), cleanShort(s.FixerKey), cleanLong(s.Label)
		s.Command, s.URL = clean(s.Command, MaxEventBytes), clean(s.URL, MaxEventBytes)
		if size := len(s.Type) + len(s.FixerKey) + len(s.Label) + len(s.Command) + len(s.URL) + entryOverhead; size <= room {
			kept = append(kept, s)
			room -= size
		}
	}
	return kept
}
