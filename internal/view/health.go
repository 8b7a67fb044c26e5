package view

// Health is the pipeline's own condition.
type Health struct {
	// Stages lists the stages that run in this process.
	Stages  []string `json:"stages"`
	Healing bool     `json:"healing"`
	// Lag is the number of messages that each stage has yet to handle.
	Lag     map[string]uint64 `json:"lag"`
	Streams []StreamUse       `json:"streams"`
	// DatabaseBytes and SpoolBytes are sizes in this data folder.
	DatabaseBytes int64   `json:"database_bytes"`
	SpoolBytes    int64   `json:"spool_bytes"`
	Proxies       []Proxy `json:"proxies"`
	// Problems is empty while all is well.
	Problems []string `json:"problems"`
}

// StreamUse is the size of one stream of the log.
type StreamUse struct {
	Name     string `json:"name"`
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
}
