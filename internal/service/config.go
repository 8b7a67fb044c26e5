package service

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/mcpx-diag/mcpx/internal/settings"
)

// The stages that --stages can name.
const (
	StageClassifier = "classifier"
	StageProjector  = "projector"
	StageFixer      = "fixer"
	StageAPI        = "api"
	// StageSources follows this machine's client logs and monitored connections.
	StageSources  = "sources"
	StageNotifier = "notifier"
)

var allStages = []string{StageClassifier, StageProjector, StageFixer, StageAPI, StageSources, StageNotifier}

// Config is every setting of `mcpx serve`. Flags says what each means.
type Config struct {
	NATS, HTTP      string
	NATSURL, NATSCA string
	Replicas        int
	Stages          []string
	Sync            string
	TLSCert, TLSKey string
	AllowPlaintext  bool
	AllowedHosts    []string
	Rules           []string
	Logs            bool
	RetentionAge    time.Duration
	RetentionSize   int64
	Heal            bool
	HealCodes       []string
	HealAttempts    int
	HealBackoff     time.Duration
	Webhooks        []string
	SlackWebhooks   []string
	WebhookSecret   string
}

// Flags declares each setting once: its flag is also its key in the config file and its MCPX_ variable.
func (c *Config) Flags(flags *pflag.FlagSet) {
	flags.StringVar(&c.NATS, "nats", "127.0.0.1:4722", "`address` of the embedded NATS server; port 0 picks a free one")
	flags.StringVar(&c.HTTP, "http", "127.0.0.1:8722", "`address` of the dashboard and HTTP API; port 0 picks a free one")
	settings.JoinedVar(flags, &c.NATSURL, "nats-url", "use this outside NATS, not an embedded one; several `URLs` with commas between")
	settings.PathVar(flags, &c.NATSCA, "nats-ca", "certificate authority of the outside NATS, as a PEM `file`")
	flags.IntVar(&c.Replicas, "replicas", 0, "copies of each new stream (default: 3 on a cluster, else 1)")
	flags.StringSliceVar(&c.Stages, "stages", slices.Clone(allStages), "the `stages` to run in this process")
	flags.StringVar(&c.Sync, "sync", "interval", "`when` the embedded log reaches the disk: interval (every 2 minutes) or always (before each acknowledgement)")
	settings.PathVar(flags, &c.TLSCert, "tls-cert", "certificate for both listeners, as a PEM `file`")
	settings.PathVar(flags, &c.TLSKey, "tls-key", "key of that certificate, as a PEM `file`")
	flags.BoolVar(&c.AllowPlaintext, "allow-plaintext", false, "listen beyond loopback without TLS")
	flags.StringSliceVar(&c.AllowedHosts, "allowed-hosts", nil, "host `names` by which HTTP is reached, besides loopback and its own address")
	settings.PathsVar(flags, &c.Rules, "rules", "`file` of your own classifier rules; can be repeated")
	flags.BoolVar(&c.Logs, "logs", true, "follow the logs of this machine's MCP clients")
	settings.DurationVar(flags, &c.RetentionAge, "retention-age", 30*24*time.Hour, "how long events are kept; 0 for ever")
	settings.SizeVar(flags, &c.RetentionSize, "retention-size", 4<<30, "how much the log keeps, before compression; 0 for no limit")
	flags.BoolVar(&c.Heal, "heal", false, "repair failing servers unasked, if their code is retryable or in --heal-codes")
	flags.StringSliceVar(&c.HealCodes, "heal-codes", nil, "further `codes` to heal; * stands for any text")
	flags.IntVar(&c.HealAttempts, "heal-attempts", 5, "tries for one server before healing gives up")
	settings.DurationVar(flags, &c.HealBackoff, "heal-backoff", 2*time.Second, "wait before the second try; it doubles with each")
	flags.StringArrayVar(&c.Webhooks, "webhook", nil, "`URL` that gets changes of state as JSON; can be repeated")
	flags.StringArrayVar(&c.SlackWebhooks, "slack-webhook", nil, "`URL` that gets changes of state in Slack's format; can be repeated")
	flags.StringVar(&c.WebhookSecret, "webhook-secret", "", "`key` that signs webhooks; best set as MCPX_WEBHOOK_SECRET")
}

// Runs reports whether the stage is on.
func (c *Config) Runs(stage string) bool { return slices.Contains(c.Stages, stage) }

// check also drops the spaces that people put after commas.
func (c *Config) check() error {
	for _, list := range [][]string{c.Stages, c.AllowedHosts, c.HealCodes} {
		for i := range list {
			list[i] = strings.TrimSpace(list[i])
		}
	}
	for _, stage := range c.Stages {
		if !slices.Contains(allStages, stage) {
			return fmt.Errorf("there is no stage %q; --stages takes %s", stage, strings.Join(allStages, ", "))
		}
	}
	switch {
	case len(c.Stages) == 0 && c.NATSURL != "":
		return errors.New("with --nats-url and an empty --stages there is nothing to run")
	case c.Sync != "interval" && c.Sync != "always":
		return fmt.Errorf("--sync takes interval or always, not %q", c.Sync)
	case c.Sync == "always" && c.NATSURL != "":
		return errors.New("--sync is for the embedded NATS; set sync_interval: always in the outside server's own config")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case c.Replicas < 0 || c.Replicas > 5 || c.Replicas > 1 && c.NATSURL == "":
		return errors.New("--replicas takes 1 to 5, and more than 1 needs a cluster in --nats-url")
	case c.HealAttempts < 1:
		return errors.New("--heal-attempts takes 1 or more")
	case c.Heal && !c.Runs(StageFixer):
		return errors.New("--heal needs the fixer in --stages")
	}
	return nil
}

// needsLog is false for the stages that can run beside a proxy, with its credential.
func (c *Config) needsLog() bool {
	return slices.ContainsFunc(c.Stages, func(stage string) bool { return stage != StageFixer && stage != StageSources })
}
