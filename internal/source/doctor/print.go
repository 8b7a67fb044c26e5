package doctor

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpx-diag/mcpx/internal/clientconfig"
	"github.com/mcpx-diag/mcpx/internal/render"
	"github.com/mcpx-diag/mcpx/schema"
)

// widestName is the widest that the column of names gets; a longer name has a line to itself.
const widestName = 28

// margin is as wide as the column of results.
const margin = "      "

// Printer writes a report for people, line by line as it comes.
type Printer struct {
	out    io.Writer
	screen render.Screen
	advice Advice
	// several is true if the servers belong to more than one client.
	several  bool
	width    int
	paths    *strings.Replacer
	progress progress
}

// NewPrinter lays out the columns for the servers of survey.
func NewPrinter(out io.Writer, env clientconfig.Env, survey Survey, advice Advice) *Printer {
	p := &Printer{out: out, screen: render.ScreenOf(out), advice: advice, width: len("processes"), paths: shortPaths(env)}
	p.several = slices.ContainsFunc(survey.Files, func(f clientconfig.File) bool { return f.Client != survey.Files[0].Client })
	fit := func(name, client string) {
		if width := render.Width(p.label(name, client)); width <= widestName {
			p.width = max(p.width, width)
		}
	}
	for _, entry := range survey.Entries {
		fit(entry.Name, entry.Client)
	}
	for _, file := range survey.Files {
		if fileFault(file) != nil {
			fit(clientconfig.FileServer, file.Client)
		}
	}
	return p
}

// shortPaths writes the paths in our own lines as a person would.
func shortPaths(env clientconfig.Env) *strings.Replacer {
	var pairs []string
	for _, short := range [][2]string{{env.WorkDir, "."}, {env.Home, "~"}} {
		if folder := short[0]; len(folder) > 3 && (short[1] == "~" || folder != env.Home) {
			pairs = append(pairs, " "+folder+string(filepath.Separator), " "+short[1]+string(filepath.Separator))
		}
	}
	return strings.NewReplacer(pairs...)
}

func (p *Printer) short(text string) string { return p.paths.Replace(" " + text)[1:] }

func (p *Printer) label(name, client string) string {
	if p.several && client != "" {
		name += " (" + clientconfig.Title(client) + ")"
	}
	return render.Line(name)
}

// Server prints a server's checks, and after its verdict the next step.
func (p *Printer) Server(server Server) {
	p.progress.hide()
	p.progress.arrived(server)
	defer p.progress.show()
	verdict := server.Checks[0]
	if verdict.Code != "" && verdict.Code == server.Code {
		verdict.Details = slices.Concat(verdict.Details, []string{aside + p.short(server.reference())}, p.advice.nextSteps(server))
	}
	p.check(p.label(server.Server, server.Client), verdict)
	for _, check := range server.Checks[1:] {
		p.check("", check)
	}
}

// reference is the code, and the entry's place unless the verdict gives that.
func (s Server) reference() string {
	if s.Line == 0 || strings.Contains(s.Checks[0].Text, s.Path) {
		return string(s.Code)
	}
	return fmt.Sprintf("%s, entry at %s:%d", s.Code, s.Path, s.Line)
}

// Finish prints the checks that belong to no server, and the totals.
func (p *Printer) Finish(report Report) {
	if len(report.Servers) > 0 {
		fmt.Fprintln(p.out)
	}
	for _, check := range report.Checks {
		p.check(check.topic, check)
	}
	p.summary(report)
}

var tones = map[Result]render.Tone{OK: render.Green, Fail: render.Red, Info: render.Yellow}

func (p *Printer) check(name string, check Check) {
	result := p.screen.Paint(tones[check.Result], fmt.Sprintf("%-4s", check.Result)) + "  "
	text, pad := render.Line(sentence(p.short(check.Text))), max(p.width-render.Width(name), 0)+2
	head, below, lines := result+p.screen.Paint(render.Bold, name), "\n"+p.indent(), p.wrap(text, 0)
	switch fits := len(margin)+render.Width(name)+pad+render.Width(text) <= p.screen.Width; {
	case p.stacked() && name == "": // at the edge, it would look like another server
		head, below, lines = margin+result, below+margin, p.wrap(text, len(margin))
	case p.stacked() && (!fits || len(check.Details) > 0), !fits && p.screen.IsTerminal() && render.Width(name) > p.width:
		head += below
	default:
		head += strings.Repeat(" ", pad)
	}
	fmt.Fprintln(p.out, head+strings.Join(lines, below))
	for _, detail := range check.Details {
		p.detail(detail)
	}
}

// opener is a first word that is no name, whose case would matter.
var opener = regexp.MustCompile(`^(an?|the|its?|no|not|nothing|to|since|before|starts|clients|tool|left|removed|automatic)\b[ :]`)

// sentence gives texts from many sources one look.
func sentence(text string) string {
	if opener.MatchString(text) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if strings.HasSuffix(text, "..") || strings.Contains(text, ". ") {
		return text
	}
	return strings.TrimSuffix(text, ".")
}

// A detail's first characters say how it is printed.
const (
	// quoted is a line of a server's own output.
	quoted = "| "
	// pasteable is a command, which is never broken into lines.
	pasteable = "  "
	// aside is for reference. The mark is not printed.
	aside = "# "
)

func (p *Printer) detail(text string) {
	switch {
	case strings.HasPrefix(text, quoted), strings.HasPrefix(text, aside):
		p.under(render.Dim, strings.TrimPrefix(text, aside))
	case strings.HasPrefix(text, pasteable):
		fmt.Fprintln(p.out, p.indent()+p.screen.Paint(render.Bold, render.Line(text)))
	default:
		p.under(render.Plain, p.short(text))
	}
}

// stacked is true on a terminal too narrow for text beside the names, so that it goes below them.
func (p *Printer) stacked() bool {
	const readable = 72
	return p.screen.IsTerminal() && p.screen.Width-len(margin)-p.width-2 < readable
}

func (p *Printer) indent() string {
	if p.stacked() {
		return margin
	}
	return margin + strings.Repeat(" ", p.width+2)
}

func (p *Printer) wrap(text string, spare int) []string {
	const narrowest = 24
	columns := p.screen.Width - len(p.indent()) - spare
	if columns < narrowest {
		columns = 0
	}
	return render.Wrap(render.Line(text), columns)
}

func (p *Printer) under(tone render.Tone, text string) {
	// A hanging indent shows where the next detail begins.
	const hang = "  "
	indent := p.indent()
	for i, line := range p.wrap(text, len(hang)) {
		if i == 1 {
			indent += hang
		}
		fmt.Fprintln(p.out, indent+p.screen.Paint(tone, line))
	}
}

// Heading starts a new part of the report.
func (p *Printer) Heading(text string) {
	fmt.Fprintf(p.out, "\n%s\n", p.screen.Paint(render.Bold, text))
}

// Repairs prints what healing did.
func (p *Printer) Repairs(report Report, repairs []Repair) {
	p.Heading("Repairs")
	for _, repair := range repairs {
		check := Check{Result: Info, Text: repair.Outcome}
		if repair.Outcome == repaired {
			check.Result = OK
		}
		if lines := strings.Split(strings.TrimSpace(repair.Text), "\n"); lines[0] != "" {
			check.Text, check.Details = check.Text+": "+lines[0], lines[1:]
		}
		for _, id := range slices.Backward(repair.FixIDs) {
			check.Details = append(check.Details, "Undo: "+p.advice.command("fix", "--undo", id))
		}
		at := slices.IndexFunc(report.Servers, func(s Server) bool { return s.Proxy == repair.Proxy && s.Server == repair.Server })
		p.check(p.label(repair.Server, report.Servers[at].Client), check)
	}
}

func (p *Printer) summary(report Report) {
	counts, total := map[schema.Status]int{}, 0
	for _, server := range report.Servers {
		if server.Server != clientconfig.FileServer {
			counts[server.Status]++
			total++
		}
	}
	var parts []string
	for _, status := range []schema.Status{
		schema.StatusHealthy, schema.StatusDegraded, schema.StatusNeedsUser, schema.StatusFailing, schema.StatusUnknown, schema.StatusRemoved,
	} {
		if count := counts[status]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, statusWords[status]))
		}
	}
	if total > 0 {
		p.Heading(fmt.Sprintf("%s: %s.", plural(total, "server"), strings.Join(parts, ", ")))
	}
}

// Rows is the report as a table with one row a check.
func (r Report) Rows() render.Rows {
	rows := render.Rows{Header: []string{"server", "proxy", "status", "result", "code", "text"}}
	for _, server := range append(slices.Clone(r.Servers), Server{Checks: r.Checks}) {
		for _, check := range server.Checks {
			rows.Add(server.Server, server.Proxy, string(server.Status), string(check.Result), string(check.Code), check.Text)
		}
	}
	return rows
}
