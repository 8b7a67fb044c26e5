package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mcpx-diag/mcpx/internal/bus"
	"github.com/mcpx-diag/mcpx/internal/cli"
	"github.com/mcpx-diag/mcpx/internal/datadir"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/internal/service"
	"github.com/mcpx-diag/mcpx/internal/view"
)

func init() { register(newStatusCommand) }

type pipelineStatus struct {
	Running bool   `json:"running"`
	Data    string `json:"data"`
	NATS    string `json:"nats,omitempty"`
	HTTPURL string `json:"http_url,omitempty"`
	view.Health
}

func newStatusCommand(g *cli.Globals) *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Show the pipeline's own health: lag, storage, spools and proxies",
		Long:  "Show the pipeline's own health. Exits 1 if no service runs, or if it has a problem.",
		Args:  cobra.NoArgs,
		RunE: g.InDir(func(cmd *cobra.Command, dir datadir.Dir, _ []string) error {
			health, endpoint, err := service.Inspect(cmd.Context(), dir)
			if err != nil {
				return err
			}
			status := pipelineStatus{endpoint.PID != 0, string(dir), bus.Hosts(endpoint.NATSURL), endpoint.HTTPURL, health}
			if err := render.Write(cmd.OutOrStdout(), g.Output, status.rows(), status); err != nil {
				return err
			}
			if len(health.Problems) > 0 {
				return cli.ErrFound
			}
			return nil
		}),
	}
}

func (s pipelineStatus) rows() render.Rows {
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	messages := func(count uint64) string { return english.Plural(int(count), "message", "") }
	rows := render.Rows{Header: []string{"part", "name", "state"}}
	if s.Running {
		rows.Add("service", "stages", strings.Join(s.Stages, ", "))
		rows.Add("service", "healing", map[bool]string{true: "on", false: "off"}[s.Healing])
		rows.Add("service", "NATS", strings.ReplaceAll(s.NATS, ",", ", "))
	}
	if s.HTTPURL != "" {
		rows.Add("service", "HTTP", s.HTTPURL)
	}
	for _, stage := range slices.Sorted(maps.Keys(s.Lag)) {
		rows.Add("lag", stage, messages(s.Lag[stage]))
	}
	rows.Add("storage", "folder", s.Data)
	for _, stream := range s.Streams {
		rows.Add("storage", stream.Name, messages(stream.Messages)+", "+size(int64(stream.Bytes)))
	}
	rows.Add("storage", "database", size(s.DatabaseBytes))
	rows.Add("storage", "spool", size(s.SpoolBytes))
	for _, proxy := range s.Proxies {
		rows.Add("proxy", proxy.Proxy, fmt.Sprintf("%s, last heard %s, %s spooled, %d dropped",
			proxy.State, humanize.Time(proxy.LastBeat), size(proxy.SpoolBytes), proxy.Dropped))
	}
	for _, problem := range s.Problems {
		rows.Add("problem", "", problem)
	}
	return rows
}
