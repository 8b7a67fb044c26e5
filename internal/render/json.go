package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"unicode"
	"unicode/utf8"
)

// WriteJSON prints value as indented JSON that cannot steer a terminal. A long
// list has one row a line, since indenting costs twice as much as encoding.
func WriteJSON(w io.Writer, value any) error {
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice || list.Len() <= longTable {
		return writeJSON(w, value, "  ")
	}
	return writeLongList(w, list.Len(), func(from, to int, add func(row []byte)) error {
		var o Object
		for i := from; i < to; i++ {
			o.JSON = o.JSON[:0]
			o.Any("", list.Index(i).Addr().Interface())
			add(o.JSON)
		}
		return o.Err
	})
}

// WriteJSONList is WriteJSON for count rows that are made as they are printed.
func WriteJSONList[T any](w io.Writer, count int, rows Source[T], encodeRow func(*Object, *T)) error {
	encode := func(from, to int, add func(row []byte)) error {
		var o Object
		err := rows(from, to, func(row *T) {
			o.JSON = o.JSON[:0]
			encodeRow(&o, row)
			add(o.JSON)
		})
		return cmp.Or(err, o.Err)
	}
	if count > longTable {
		return writeLongList(w, count, encode)
	}
	list := make([]json.RawMessage, 0, count)
	if err := encode(0, count, func(row []byte) { list = append(list, slices.Clone(row)) }); err != nil {
		return err
	}
	return WriteJSON(w, list)
}

func writeLongList(w io.Writer, count int, encode func(from, to int, add func(row []byte)) error) error {
	return writeShares(w, count, func(part *bytes.Buffer, from, to int) error {
		err := encode(from, to, func(row []byte) {
			if from == 0 && part.Len() == 0 {
				part.WriteString("[\n  ")
			} else {
				part.WriteString(",\n  ")
			}
			part.Write(escapeControls(row))
		})
		if to == count {
			part.WriteString("\n]\n")
		}
		return err
	})
}

// WriteJSONLine is WriteJSON on one line.
func WriteJSONLine(w io.Writer, value any) error { return writeJSON(w, value, "") }

func writeJSON(w io.Writer, value any, indent string) error {
	var encoded bytes.Buffer
	if err := newEncoder(&encoded, indent).Encode(value); err != nil {
		return err
	}
	_, err := w.Write(escapeControls(encoded.Bytes()))
	return err
}

func newEncoder(w io.Writer, indent string) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder
}

// escapeControls escapes what JSON allows in a string and terminals act on.
func escapeControls(encoded []byte) []byte {
	// The first bytes of all those characters in UTF-8.
	if !slices.ContainsFunc([]byte{0x7f, 0xc2, 0xd8, 0xe2}, func(first byte) bool { return bytes.IndexByte(encoded, first) >= 0 }) {
		return encoded
	}
	var safe []byte
	copied := 0
	for i := 0; i < len(encoded); {
		if encoded[i] < '\x7f' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(encoded[i:])
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			safe = fmt.Appendf(append(safe, encoded[copied:i]...), `\u%04x`, r)
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return encoded
	}
	return append(safe, encoded[copied:]...)
}
