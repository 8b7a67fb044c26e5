package clientlog

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
)

// position is how far a log has been published. It holds none of the log's text.
type position struct {
	Client string `json:"client"`
	Offset int64  `json:"offset"`
	// Before is a digest of the bytes before Offset, which shows if the log was rewritten.
	Before string `json:"before"`
}

// keyOf knows a log by its folder and its first line that has a time.
func keyOf(file io.ReaderAt, log logFile) string {
	head := make([]byte, 1024)
	n, _ := file.ReadAt(head, 0)
	head = head[:n]
	if year := bytes.Index(head, []byte("20")); year >= 0 {
		if end := bytes.IndexByte(head[year:], '\n'); end >= 0 {
			head = head[:year+end]
		}
	}
	// Rotation may have added a number to the server's name.
	if stem := strings.TrimRight(log.server, "0123456789"); stem != "" && bytes.Contains(head, []byte("["+stem)) {
		return digest(filepath.Dir(log.path), head)
	}
	return digest(filepath.Dir(log.path), log.server, head)
}

func positionIn(file io.ReaderAt, client string, offset int64) position {
	before := make([]byte, min(offset, 512))
	n, _ := file.ReadAt(before, offset-int64(len(before)))
	return position{Client: client, Offset: offset, Before: digest(before[:n])}
}

func (p position) fits(file io.ReaderAt) bool {
	return p.Offset >= 0 && p == positionIn(file, p.Client, p.Offset)
}
