package events

// Notice is the data of a lifecycle notice; see docs/notices.md.
type Notice struct {
	ID     string            `json:"id"`
	Name   string            `json:"name"`
	Parent string            `json:"parent,omitzero"` // when it starts
	Tags   map[string]string `json:"tags,omitempty"`  // when it starts
	Error  string            `json:"error,omitzero"`  // its failure, or what blocks it
	Reason string            `json:"reason,omitzero"` // that an operator gave
}
