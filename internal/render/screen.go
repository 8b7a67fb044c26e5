package render

import (
	"io"
	"os"
	"strconv"

	"golang.org/x/term"
)

// Screen is what an output can show. The zero value is a file or a pipe.
type Screen struct {
	// Width is in columns; 0 means that lines may be of any length.
	Width int
	// Height is in lines, or 0 if it is not known.
	Height int
	Color  bool
}

// ScreenOf looks at w. Only a terminal has a width and colours.
func ScreenOf(w io.Writer) Screen {
	if known, ok := w.(interface{ Screen() Screen }); ok {
		return known.Screen()
	}
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return Screen{}
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || width <= 0 {
		if width, _ = strconv.Atoi(os.Getenv("COLUMNS")); width <= 0 {
			width = 80
		}
	}
	return Screen{Width: width, Height: height, Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// IsTerminal reports whether a person is looking, so that progress may be shown.
func (s Screen) IsTerminal() bool { return s.Width > 0 }

// Tone is a colour or a weight of text.
type Tone string

// The tones.
const (
	Plain  Tone = ""
	Bold   Tone = "1"
	Dim    Tone = "2"
	Red    Tone = "31"
	Green  Tone = "32"
	Yellow Tone = "33"
)

// Paint colours text, which must already be safe, if the screen has colours.
func (s Screen) Paint(tone Tone, text string) string {
	if !s.Color || tone == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(tone) + "m" + text + "\x1b[0m"
}

// ToneOf is the colour of a status, severity, outcome or check result.
func ToneOf(word string) Tone {
	switch word {
	case "healthy", "ok", "success", "repaired", "connected":
		return Green
	case "failing", "FAIL", "error", "failed", "failure", "gave_up":
		return Red
	case "needs_user", "degraded", "warn", "blocked", "stale":
		return Yellow
	case "unknown", "removed", "noise", "ended":
		return Dim
	}
	return Plain
}
