package schema

import (
	"runtime"
	"syscall"
)

// errnoName is "" for a number that says nothing about an MCP server's failure.
func errnoName(errno syscall.Errno) string {
	if name, ok := windowsErrnoNames[errno]; ok && runtime.GOOS == "windows" {
		return name
	}
	return errnoNames[errno]
}

var errnoNames = map[syscall.Errno]string{
	syscall.E2BIG:         "E2BIG",
	syscall.EACCES:        "EACCES",
	syscall.EADDRINUSE:    "EADDRINUSE",
	syscall.EADDRNOTAVAIL: "EADDRNOTAVAIL",
	syscall.EAGAIN:        "EAGAIN",
	syscall.ECONNABORTED:  "ECONNABORTED",
	syscall.ECONNREFUSED:  "ECONNREFUSED",
	syscall.ECONNRESET:    "ECONNRESET",
	syscall.EDQUOT:        "EDQUOT",
	syscall.EHOSTDOWN:     "EHOSTDOWN",
	syscall.EHOSTUNREACH:  "EHOSTUNREACH",
	syscall.EINVAL:        "EINVAL",
	syscall.EISDIR:        "EISDIR",
	syscall.ELOOP:         "ELOOP",
	syscall.EMFILE:        "EMFILE",
	syscall.ENAMETOOLONG:  "ENAMETOOLONG",
	syscall.ENETDOWN:      "ENETDOWN",
	syscall.ENETUNREACH:   "ENETUNREACH",
	syscall.ENFILE:        "ENFILE",
	syscall.ENOENT:        "ENOENT",
	syscall.ENOEXEC:       "ENOEXEC",
	syscall.ENOMEM:        "ENOMEM",
	syscall.ENOSPC:        "ENOSPC",
	syscall.ENOTDIR:       "ENOTDIR",
	syscall.EPERM:         "EPERM",
	syscall.EPIPE:         "EPIPE",
	syscall.EROFS:         "EROFS",
	syscall.ETIMEDOUT:     "ETIMEDOUT",
	syscall.ETXTBSY:       "ETXTBSY",
}

// windowsErrnoNames gives Win32 and Winsock errors their POSIX names.
var windowsErrnoNames = map[syscall.Errno]string{
	5:     "EACCES",
	8:     "ENOMEM",
	109:   "EPIPE",
	112:   "ENOSPC",
	193:   "ENOEXEC",
	216:   "ENOEXEC",
	232:   "EPIPE",
	267:   "ENOTDIR",
	1225:  "ECONNREFUSED",
	10013: "EACCES",
	10048: "EADDRINUSE",
	10050: "ENETDOWN",
	10051: "ENETUNREACH",
	10053: "ECONNABORTED",
	10054: "ECONNRESET",
	10060: "ETIMEDOUT",
	10061: "ECONNREFUSED",
	10065: "EHOSTUNREACH",
	11001: "ENOTFOUND",
}

var signalNames = map[syscall.Signal]string{
	syscall.SIGABRT: "SIGABRT",
	syscall.SIGALRM: "SIGALRM",
	syscall.SIGBUS:  "SIGBUS",
	syscall.SIGFPE:  "SIGFPE",
	syscall.SIGHUP:  "SIGHUP",
	syscall.SIGILL:  "SIGILL",
	syscall.SIGINT:  "SIGINT",
	syscall.SIGKILL: "SIGKILL",
	syscall.SIGPIPE: "SIGPIPE",
	syscall.SIGQUIT: "SIGQUIT",
	syscall.SIGSEGV: "SIGSEGV",
	syscall.SIGTERM: "SIGTERM",
	syscall.SIGTRAP: "SIGTRAP",
}
