package schema

var unknownCodes = []CatalogEntry{
	{
		Code: UnknownUnclassified, Symptom: true,
		UserMessage: "The server failed, and what was reported does not show why.",
		FixSteps: []FixStep{
			runDoctor,
			command("See which unexplained failures are the most frequent", "mcpx-report codes --unknown"),
		},
	},
}
