package schema

// ConnectionDetail describes a connection as it is bound at run time, not as it is stored.
type ConnectionDetail struct {
	Name           string `json:"name"`
	Description    string `json:"description,omitempty"`
	IsDefault      bool   `json:"is_default,omitempty"`
	CatalogID      string `json:"catalog_id,omitempty"`
	OperationCount int    `json:"operation_count,omitempty"`
	// Health is nil where nothing tracks it.
	Health *ConnectionHealth `json:"health,omitempty"`
}

// ConnectionHealth is what is known of a connection's last exchanges.
type ConnectionHealth struct {
	// Reachable is true if the connection is live and its last exchange ended well.
	Reachable bool `json:"reachable"`
	// LastSuccessUnix is 0 if no exchange ever ended well.
	LastSuccessUnix int64 `json:"last_success_unix,omitempty"`
	// LastError is empty while the connection is healthy.
	LastError string `json:"last_error,omitempty"`
}

// ConnectionLister lists the connections that are bound now.
type ConnectionLister interface {
	ListConnections() []ConnectionDetail
}

// ConnectionManager changes the set of connections at once, with no restart.
type ConnectionManager interface {
	AddConnection(name string, config map[string]any) error
	RemoveConnection(name string) error
	HasConnection(name string) bool
}
