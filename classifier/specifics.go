package classifier

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/mcpx-diag/mcpx/classifier/internal/phrase"
	"github.com/mcpx-diag/mcpx/schema"
)

// value is what the match captured under name, or else what the finder of that name sees in its line.
func (t *trial) value(m *phrase.Match, name string) string {
	if value, ok := t.scan.Capture(m, name); ok {
		return firstLine(value, maxEvidence)
	}
	find := finders[name]
	if find == nil {
		return ""
	}
	return find(&t.event, t.evidence(finding{Match: m}))
}

// finders give the specifics that every rule may use without capturing them.
var finders = map[string]func(event *schema.Event, line string) string{
	"line":     func(_ *schema.Event, line string) string { return line },
	"url":      func(_ *schema.Event, line string) string { return findURL(line) },
	"path":     func(_ *schema.Event, line string) string { return findPath(line) },
	"variable": func(_ *schema.Event, line string) string { return findVariable(line) },
	"address":  func(_ *schema.Event, line string) string { return findAddress(line) },
	"port":     func(_ *schema.Event, line string) string { return findPort(line) },
	"server":   func(event *schema.Event, _ string) string { return event.Server },
	"errno":    func(event *schema.Event, _ string) string { return event.Errno },
	"signal":   func(event *schema.Event, _ string) string { return event.Signal },
	"exit_code": func(event *schema.Event, _ string) string {
		if event.ExitCode == nil {
			return ""
		}
		return strconv.Itoa(*event.ExitCode)
	},
	"http_status": func(event *schema.Event, _ string) string {
		if event.HTTPStatus == 0 {
			return ""
		}
		return strconv.Itoa(event.HTTPStatus)
	},
}

const valueEnds = " \t\r\n'\"`<>(),;"

func upTo(text, ends string) string {
	if end := strings.IndexAny(text, ends); end >= 0 {
		return text[:end]
	}
	return text
}

// findURL leaves out the query, where tokens travel.
func findURL(line string) string {
	for _, scheme := range []string{"https://", "http://"} {
		if at := strings.Index(line, scheme); at >= 0 {
			return strings.TrimRight(upTo(line[at:], valueEnds+"?#"), ".:]}")
		}
	}
	return ""
}

// findPath prefers a quoted path, which may hold spaces, and else takes the last one.
func findPath(line string) string {
	last := ""
	for at := 0; at < len(line); at++ {
		if at > 0 && !strings.Contains(" '\"`(=", line[at-1:at]) || !startsPath(line[at:]) {
			continue
		}
		if at > 0 && strings.Contains("'\"`", line[at-1:at]) {
			return upTo(line[at:], line[at-1:at])
		}
		last = strings.TrimRight(upTo(line[at:], valueEnds), ".:")
		at += len(last)
	}
	return last
}

func startsPath(text string) bool {
	for _, prefix := range []string{"/", "./", "../", "~/", "${"} {
		if strings.HasPrefix(text, prefix) {
			return len(text) > len(prefix) && text[len(prefix)] != ' '
		}
	}
	return len(text) > 3 && endsWithDrive(text[:2]) && (text[2] == '\\' || text[2] == '/')
}

func findVariable(line string) string {
	for at := range len(line) {
		if length := phrase.VariableAt(line, at); length > 0 {
			return line[at : at+length]
		}
	}
	return ""
}

// findAddress gives the last host:port, where the host is an address, localhost or has a dot.
func findAddress(line string) string {
	for colon := strings.LastIndexByte(line, ':'); colon > 0; colon = strings.LastIndexByte(line[:colon], ':') {
		port := leadingPort(line[colon+1:])
		if port == "" {
			continue
		}
		host := line[strings.LastIndexAny(line[:colon], valueEnds+"/@=")+1 : colon]
		isTime := strings.Contains(host, ":") && !strings.Contains(host, "::")
		isSource := strings.HasSuffix(host, ".js") || strings.HasSuffix(host, ".py") || strings.HasSuffix(host, ".go") || strings.HasSuffix(host, ".ts")
		if !isTime && !isSource && (host == "" || host == "localhost" || strings.ContainsAny(host, ".:")) {
			return host + ":" + port
		}
	}
	return ""
}

func findPort(line string) string {
	if address := findAddress(line); address != "" {
		return address[strings.LastIndexByte(address, ':')+1:]
	}
	// "port 8080", and Python's ('127.0.0.1', 8080)
	for _, lead := range []string{"ort ", "ort: ", "ort=", "', "} {
		if _, rest, found := strings.Cut(line, lead); found && leadingPort(rest) != "" {
			return leadingPort(rest)
		}
	}
	return ""
}

func leadingPort(text string) string {
	digits := text[:len(text)-len(strings.TrimLeft(text, "0123456789"))]
	if len(digits) < 2 || len(digits) > 5 || len(digits) == 5 && digits > "65535" {
		return ""
	}
	return digits
}

// filters turn a value into what a command needs. They give "" if it cannot be that.
var filters = map[string]func(string) string{"npm": npmPackage, "pypi": pypiPackage, "base": baseName}

func baseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// npmPackage is the package of an import such as @scope/name/sub/path.js, with no version.
func npmPackage(specifier string) string {
	scope := ""
	if strings.HasPrefix(specifier, "@") {
		end := strings.IndexByte(specifier, '/') + 1
		scope, specifier = specifier[:end], specifier[end:]
	}
	name := upTo(specifier, "/@")
	if !isPackageName(name) || scope != "" && !isPackageName(scope[1:len(scope)-1]) {
		return ""
	}
	return scope + name
}

// pypiPackage is the distribution that provides a Python module.
func pypiPackage(module string) string {
	top := upTo(module, ".")
	if !isPackageName(top) {
		return ""
	}
	return cmp.Or(distributions[top], top)
}

func isPackageName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return name != "" && strings.Trim(name, allowed) == "" && !strings.Contains("._-", name[:1])
}

// distributions are the common ones that are not named as their module.
var distributions = map[string]string{
	"PIL": "pillow", "bs4": "beautifulsoup4", "cv2": "opencv-python", "dateutil": "python-dateutil",
	"docx": "python-docx", "dotenv": "python-dotenv", "fitz": "pymupdf", "git": "GitPython", "jwt": "PyJWT",
	"pkg_resources": "setuptools", "pptx": "python-pptx", "psycopg2": "psycopg2-binary", "pywintypes": "pywin32",
	"sklearn": "scikit-learn", "win32api": "pywin32", "win32com": "pywin32", "yaml": "PyYAML",
}
