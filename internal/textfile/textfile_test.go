package textfile_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mcpx-diag/mcpx/internal/textfile"
)

func TestEveryEncodingIsReadAndSavedBack(t *testing.T) {
	const text = "{é😀\r\n"
	const little, big = "{\x00\xe9\x00\x3d\xd8\x00\xde\r\x00\n\x00", "\x00{\x00\xe9\xd8\x3d\xde\x00\x00\r\x00\n"
	for saved, want := range map[string]string{
		text: text, "\ufeff" + text: text, little: text, "\xff\xfe" + little: text, big: text, "\xfe\xff" + big: text,
		"": "", "a": "a", "\xff\xfe": "", "a\xffb": "a\xffb",
	} {
		got, encoding := textfile.Decode([]byte(saved))
		if string(got) != want || string(encoding.Encode(got)) != saved {
			t.Errorf("%q was read as %q and saved as %q", saved, got, encoding.Encode(got))
		}
		streamed, err := io.ReadAll(textfile.Reader(iotest.OneByteReader(strings.NewReader(saved))))
		if err != nil || string(streamed) != want {
			t.Errorf("%q was streamed as %q, %v", saved, streamed, err)
		}
	}
}
