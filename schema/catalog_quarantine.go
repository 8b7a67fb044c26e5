package schema

var quarantineCodes = []CatalogEntry{
	{
		Code: QuarantinePendingApproval, Status: StatusNeedsUser,
		UserMessage: "The server or one of its tools is held back until someone approves it.",
		FixSteps: []FixStep{
			advice("Review what it runs, and approve it in the client or proxy that holds it back"),
		},
	},
	{
		Code: QuarantineToolChanged, Status: StatusNeedsUser,
		UserMessage: "A tool's description or schema has changed since it was approved.",
		FixSteps: []FixStep{
			advice("Read the change before you approve it again: a description can hide instructions to the model"),
		},
	},
}
