package testrig

import (
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
)

// Request calls the service's HTTP API with the owner's token.
func (s *Service) Request(method, path, body string) (status int, answer string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.HTTPURL+path, strings.NewReader(body))
	Must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := http.DefaultClient.Do(request)
	Must(s.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	Must(s.t, err)
	return response.StatusCode, string(content)
}

// DiskUse is the size of the files under a folder, which may be changing.
func DiskUse(folder string) (bytes int64) {
	_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
